"""Events at QoS 1 on TOPIC/events; a retained status, and the last will, on TOPIC/status."""

import json
import logging
import queue
import re
import ssl
import threading
import time
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from thermask.live.delivery import Refused, Unreachable
from thermask.live.event import MESSAGE_VERSION
from thermask.live.site import MqttSettings
from thermask.live.store import Message

log = logging.getLogger(__name__)
_KEEPALIVE_S = 10  # the broker gives the will after one and a half of these
_ACKNOWLEDGE_S = 2 * _KEEPALIVE_S  # by then a dead connection has been noticed


class Broker:
    """A connection that keeps itself up. `connected` is set again after every outage."""

    def __init__(
        self,
        settings: MqttSettings,
        site: str,
        client_id: str,
        tls: ssl.SSLContext | None,
        connected: threading.Event,
    ) -> None:
        self.problem: str | None = "not connected yet"
        self._topic = settings.topic or "thermask/" + re.sub(r"[\s/+#]+", "-", site.lower())
        self._head = {"format_version": MESSAGE_VERSION, "site": site}
        self._status: dict[str, Any] | None = None
        self._connected = connected
        self._answers: queue.SimpleQueue[tuple[int, ReasonCode]] | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5 if settings.version == "5" else MQTTv311,
        )
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else None
            client.username_pw_set(settings.username, password)
        if tls:
            client.tls_set_context(tls)
        will = json.dumps(self._head | {"state": "offline"})
        client.will_set(f"{self._topic}/status", will, qos=1, retain=True)
        client.reconnect_delay_set(1, 8)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._fail("cannot connect to the broker")
        client.on_disconnect = lambda *_: self._fail(self.problem or "lost the broker")
        client.on_publish = self._on_publish
        client.connect_async(settings.host, settings.port or (8883 if tls else 1883), _KEEPALIVE_S)

    def start(self) -> None:
        self._client.loop_start()

    def send(self, message: Message) -> None:
        if self.problem:
            raise Unreachable(self.problem)
        self._answers = answers = queue.SimpleQueue()
        sent = self._client.publish(f"{self._topic}/events", message.body, qos=1)
        deadline = time.monotonic() + _ACKNOWLEDGE_S
        try:
            while not self.problem and time.monotonic() < deadline:
                try:
                    number, answer = answers.get(timeout=0.2)
                except queue.Empty:
                    continue
                if number == sent.mid and answer.is_failure:
                    raise Refused(f"the broker refused a message ({answer})")
                if number == sent.mid:
                    return
        finally:
            self._answers = None
        raise Unreachable(self.problem or "the broker does not acknowledge messages")

    def set_status(self, status: dict[str, Any]) -> None:
        if status != self._status:
            self._status = status
            self._publish_status()

    def close(self) -> None:
        self._client.on_disconnect = None
        if not self.problem:
            stopped = json.dumps(self._head | {"state": "stopped"})
            sent = self._client.publish(f"{self._topic}/status", stopped, qos=1, retain=True)
            if sent.rc == 0:
                sent.wait_for_publish(2)
        self._client.disconnect()

    def _publish_status(self) -> None:
        if self._status and not self.problem:  # or the client would queue each stale one
            body = json.dumps(self._head | self._status)
            self._client.publish(f"{self._topic}/status", body, qos=1, retain=True)

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, answer: Any, _: Any) -> None:
        if answer.is_failure:
            self._fail(f"the broker refused the connection ({answer})")
            return
        log.info("mqtt: connected; publishing under %s", self._topic)
        self.problem = None
        self._publish_status()
        self._connected.set()

    def _on_publish(self, _client: Client, _data: Any, number: int, answer: Any, _: Any) -> None:
        if answers := self._answers:
            answers.put((number, answer))

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("mqtt: %s", problem)
        self.problem = problem
