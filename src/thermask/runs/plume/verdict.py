"""A view, or a whole run, in one line that never claims more than was seen."""

from collections.abc import Sequence
from dataclasses import dataclass

from thermask.plume.survey.coverage import BLIND, Account
from thermask.plume.survey.findings import (
    Finding,
    StatedSensitivity,
    Status,
    Summary,
    VideoFacts,
    View,
)
from thermask.report.page import clock, counted, duration
from thermask.report.plume_page import DOUBTS, REASONS, contrast

_SUSPICIOUSLY_MARKED = 0.25  # of the frames
_A_LOOK_S = 2.0  # a view this long was meant to be judged
_MOST_NAMED = 5


def judge_view(
    leaks: Sequence[int],
    possible: Sequence[int],
    account: Account,
    sensitivity: StatedSensitivity | None,
) -> tuple[Status, str]:
    """A view's status and its wording, given the ids of what was seen in it."""
    if leaks:
        return "leak", counted(len(leaks), "leak")
    if possible:
        return "not_assessed", counted(len(possible), "possible leak")
    if not account.is_enough:
        cause = REASONS.get(account.main_loss or "", "nothing could be judged")
        return "not_assessed", f"{'Partly not' if account.share else 'Not'} assessed: {cause}"
    if sensitivity is None or sensitivity.faintest is None:
        return "not_assessed", f"Not assessed: {REASONS['insensitive']}"
    return "clear", "Nothing found"


@dataclass(frozen=True)
class Outcome:
    """What a run's verdict is read from. `sensitivity` is that of its least sensitive view."""

    video: VideoFacts
    account: Account
    events: Sequence[Finding]
    possible: Sequence[Finding]
    views: Sequence[View]
    sensitivity: StatedSensitivity | None
    ignores_areas: bool

    def summary(self, picture: str) -> Summary:
        status: Status = "not_assessed"
        share = self.account.share
        if self.events:
            area = self.video.width * self.video.height
            score = sum((event.seen_s or 0) * event.peak_area_px / area for event in self.events)
            status, (headline, detail) = "leak", self._of_leaks()
        elif doubt := self._doubt():
            headline, detail, score = "Possible leak, not confirmed", doubt, 2 - share
        elif unseen := self._unseen():
            (headline, detail), score = unseen, 1 - share
        else:
            status, (headline, detail) = "clear", self._of_clear()
            score = self.video.marked_frames / self.video.frames
        if status == "not_assessed":
            detail += " A leak cannot be ruled out."
        if self.ignores_areas:
            detail += " Gas from the ignored areas is not reported."
        return Summary(
            status=status,
            headline=headline,
            detail=" ".join(detail.split()),
            score=round(score, 4),
            assessed_percent=self.account.percent,
            possible=len(self.possible),
            picture=picture,
        )

    @property
    def _why(self) -> str:
        account = self.account
        if (cause := account.main_loss) is None:
            return ""
        lost_s = account.lost_s[cause]
        if cause == BLIND:
            share = lost_s / (lost_s + account.assessed_s)
            state = "ignored, or clipped" if self.ignores_areas else "clipped"
            return (
                f"On average {max(share, 0.01):.0%} of the picture was {state} to black or white."
            )
        return f"For {duration(max(lost_s, 0.1))}, {REASONS.get(cause, cause)}."

    def _of_leaks(self) -> tuple[str, str]:
        events, account = self.events, self.account
        headline = f"{counted(len(events), 'leak')} found"
        if account.share < 0.5:
            headline = f"Mostly not assessed; {headline} in the rest"
        if self.possible:
            headline += f", and {len(self.possible)} possible"
        first_s, last_s = min(e.start_s for e in events), max(e.end_s for e in events)
        going = any(event.open_at_end for event in events)
        until = "not seen to stop" if going else f"last at {clock(last_s)}"
        detail = f"First seen at {clock(first_s)}, and {until}."
        if not account.is_enough:
            detail += (
                f" Only {account.percent}% of the video could be judged, so there may be more."
            )
            detail += f" {self._why}"
        if self.video.unread_frames is None:
            detail += f" The file breaks off at {self._end}."
        return headline, detail

    def _doubt(self) -> str | None:
        """Why gas that made no event is no reason to call the video clear."""
        video = self.video
        if self.possible:
            first, more = self.possible[0], len(self.possible) - 1
            others = f"The report shows {more} more." if more else ""
            return f"At {clock(first.start_s)}: {DOUBTS[first.doubt or 'glimpsed']} {others}"
        if video.marked_frames == video.frames == 1:
            return "Gas is marked, but a single frame cannot tell it from cloud or a warm patch."
        if video.marked_frames >= _SUSPICIOUSLY_MARKED * video.frames and not self.ignores_areas:
            return (
                f"Gas was marked in {video.marked_frames} of {video.frames} frames, but never "
                "stayed in one place. Watch the overlay, and check the frame rate."
            )
        return None

    def _unseen(self) -> tuple[str, str] | None:
        """Why finding nothing is no reason to call the video clear."""
        account, tested = self.account, self.sensitivity
        if self.video.frames == 1:
            return "Not assessed", "Gas shows by its motion, and this is a single frame."
        if not account.share and tested and tested.faintest is None:
            return "Not assessed", (
                "Nothing was found, but even a strong test plume, of "
                f"{contrast(tested.strongest, tested.unit)}, would have been missed in half of the "
                f"picture or more. {self._why if BLIND in account.lost_s else ''}"
            )
        if not account.share or tested is None:
            return "Not assessed", f"No part of the video could be judged. {self._why}"
        if not account.is_enough:
            return f"{'Mostly' if account.share < 0.5 else 'Partly'} not assessed", (
                f"Only {account.percent}% of the video could be judged; that part showed nothing. "
                f"{self._why}"
            )
        if self.video.unread_frames is None:
            detail = f"The file breaks off at {self._end}, and showed nothing until then."
            return "Partly not assessed", detail
        if missed := [
            str(view.id)
            for view in self.views
            if view.status != "clear" and view.end_s - view.start_s >= _A_LOOK_S
        ]:
            names = ", ".join(missed[:_MOST_NAMED]) + (", ..." if missed[_MOST_NAMED:] else "")
            return "Partly not assessed", (
                f"{len(missed)} of {counted(len(self.views), 'view')} could not be judged "
                f"({names}); the rest showed nothing."
            )
        return None

    def _of_clear(self) -> tuple[str, str]:
        percent, tested, count = self.account.percent, self.sensitivity, self.video.marked_frames
        assert tested and tested.faintest
        part = f" in the {percent}% that was assessed" if percent < 100 else ""
        marks = f"Marks in {counted(count, 'frame')} were too small or brief to count."
        basis = f"in {tested.found_in} of {tested.places} places tested"
        size = f", {tested.length_px} px long" if tested.length_px else ""
        return f"No leak found{part}", (
            "Sensitivity: the faintest plume that would have been found is "
            f"{contrast(tested.faintest, tested.unit)}{size} "
            f"({'an estimate' if tested.estimated else basis}). "
            f"{marks if count and not self.ignores_areas else ''} {self._why}"
        )

    @property
    def _end(self) -> str:
        return clock(self.video.start_s + self.video.duration_s)
