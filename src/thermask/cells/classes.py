"""The four functional regions, as they are numbered in every label map."""

BACKGROUND, CLOTH, BUSBAR, ELECTROLYTE = range(4)
CLASS_NAMES = ("background", "cloth", "busbar", "electrolyte")
