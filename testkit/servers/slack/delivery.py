"""Requests from Slack to the bot: down its socket, or as signed HTTP when `url` is set."""

import asyncio
import hashlib
import hmac
import json
import time
import uuid
from contextlib import contextmanager
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from testkit.servers.slack.workspace import APP, BOT, TEAM

SIGNING_SECRET = "loopback-signing-secret"


class Delivery:
    def __init__(self):
        self.url = None
        self.sockets = []
        self.refuse_sockets = False
        self.ack_seconds = []
        self._acks = {}
        self._held = None
        self._echoes = set()
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def close(self):
        for echo in self._echoes:
            echo.cancel()
        await self.drop_sockets()
        await self._session.close()

    async def accept(self, request):
        if self.refuse_sockets:
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
        try:
            async for frame in socket:
                ack = frame.json()
                waiting = self._acks.get(ack["envelope_id"])
                if waiting and not waiting.done():
                    waiting.set_result(ack.get("payload") or {})
        finally:
            self.sockets.remove(socket)
        return socket

    async def drop_sockets(self):
        for socket in list(self.sockets):
            await socket.close()

    async def refresh_sockets(self):
        """Ask the bot to reconnect, as Slack does every few hours."""
        for socket in list(self.sockets):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    @contextmanager
    def holding(self):
        """Collect events in place of sending them: to lose, repeat or reorder them."""
        self._held = held = []
        try:
            yield held
        finally:
            self._held = None

    async def event(self, event, retry=0, may_hold=True):
        """Send an event, and wait for its acknowledgement. With nobody listening it is lost."""
        if may_hold and self._held is not None:
            self._held.append(event)
            return
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": f"Ev{event['type']}{event['event_ts']}",
            "event_time": int(time.time()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}],
            "event": event,
        }
        try:
            await self.send("events_api", payload, retry)
        except (ConnectionError, aiohttp.ClientConnectionError):
            return

    def echo(self, event):
        """Tell the bot what it did itself, as Slack does, without holding up its call."""
        if self._held is None:
            # It must not land among the events that a test starts to hold meanwhile.
            task = asyncio.create_task(self.event(event, may_hold=False))
            self._echoes.add(task)
            task.add_done_callback(self._echoes.discard)

    async def send(self, kind, payload, retry=0):
        """The body of the acknowledgement."""
        began = time.monotonic()
        async with asyncio.timeout(20):
            ack = await (self._post if self.url else self._push)(kind, payload, retry)
        self.ack_seconds.append(time.monotonic() - began)
        return ack

    async def _push(self, kind, payload, retry):
        if not self.sockets:
            raise ConnectionError("The bot has no socket open.")
        id = str(uuid.uuid4())
        self._acks[id] = asyncio.get_running_loop().create_future()
        socket = self.sockets[len(self.ack_seconds) % len(self.sockets)]
        try:
            await socket.send_json(
                {
                    "envelope_id": id,
                    "type": kind,
                    "payload": payload,
                    "accepts_response_payload": kind != "events_api",
                    "retry_attempt": retry,
                }
            )
            while not (await asyncio.wait([self._acks[id]], timeout=0.1))[0]:
                if socket.closed:
                    raise ConnectionError("The socket closed before the acknowledgement.")
            return self._acks[id].result()
        finally:
            del self._acks[id]

    async def _post(self, kind, payload, retry):
        if kind == "events_api":
            body, content_type = json.dumps(payload), "application/json"
        else:
            form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
            body, content_type = urlencode(form), "application/x-www-form-urlencoded"
        now = str(int(time.time()))
        signature = hmac.new(SIGNING_SECRET.encode(), f"v0:{now}:{body}".encode(), hashlib.sha256)
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": f"v0={signature.hexdigest()}",
            **({"X-Slack-Retry-Num": str(retry)} if retry else {}),
        }
        async with self._session.post(self.url, data=body, headers=headers) as response:
            text = await response.text()
            assert response.status == 200, f"The bot answered {response.status}: {text}"
            return json.loads(text) if text.startswith("{") else {"text": text} if text else {}
