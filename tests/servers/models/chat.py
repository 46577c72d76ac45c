"""Chat Completions, as strict as OpenAI and the servers that render a chat template."""

import json

from tests.servers.models import rules
from tests.servers.models.dialect import Dialect, deltas, new_id
from tests.servers.models.rules import fields, require


class Chat(Dialect):
    api = "openai-chat"

    def read(self):
        body, seen = self.body, self.seen
        fields(
            body,
            "model messages stream",
            "stream_options tools tool_choice parallel_tool_calls response_format "
            "reasoning_effort max_tokens max_completion_tokens temperature",
        )
        effort = body.get("reasoning_effort", "medium")
        require(effort in rules.OPENAI_EFFORTS, f"Invalid reasoning_effort: {effort}")
        require(body.get("tools") != [], "tools must not be empty")
        seen.messages = body["messages"]
        if "response_format" in body:
            seen.schema = rules.openai_format(body["response_format"]["json_schema"])
        for tool in body.get("tools", ()):
            function = tool["function"]
            fields(function, "name parameters", "description strict")
            seen.tools.append(rules.tool(function["name"], function["parameters"]))

        self._id = new_id("chatcmpl")
        self._calls = 0
        self._unanswered = set()
        require(seen.messages, "messages must not be empty")
        for message in seen.messages:
            self._read_message(message)
        require(not self._unanswered, f"No tool message answers {self._unanswered}")

    def _read_message(self, message):
        role = message["role"]
        require(role == "tool" or not self._unanswered, f"No tool message for {self._unanswered}")
        require(message.get("content") or message.get("tool_calls"), "A message must have content")
        match role:
            case "system":
                require(message is self.seen.messages[0], "The system message must come first")
                self.seen.system = message["content"]
            case "user":
                fields(message, "role content")
                self._read_user(message["content"])
            case "tool":
                fields(message, "role tool_call_id content")
                require(message["tool_call_id"] in self._unanswered, "An answer to no tool call")
                self._unanswered.remove(message["tool_call_id"])
                self.user_said(message["content"])
            case "assistant":
                fields(message, "role", "content tool_calls")
                require(message.get("tool_calls") != [], "tool_calls must not be empty")
                for call in message.get("tool_calls", ()):
                    json.loads(call["function"]["arguments"])
                    self._unanswered.add(call["id"])
                self.model_said(message)
            case _:
                raise rules.Rejected(f"Invalid role: {role}")

    def _read_user(self, parts):
        for part in [{"type": "text", "text": parts}] if isinstance(parts, str) else parts:
            if part["type"] == "text":
                self.user_said(part["text"])
                continue
            if part["type"] == "file":
                rules.data_url(part["file"]["file_data"], rules.PDF)
            else:
                rules.data_url(part["image_url"]["url"], rules.IMAGES)
            self.user_showed()

    def start(self):
        yield self._delta(role="assistant", content="")

    def say(self, text, whole):
        yield from (self._delta(content=piece) for piece in deltas(text))

    def use(self, tool, arguments, whole):
        index = self._calls
        self._calls += 1
        call = {"index": index, "id": new_id("call"), "type": "function"}
        yield self._delta(tool_calls=[call | {"function": {"name": tool, "arguments": ""}}])
        for piece in deltas(arguments):
            yield self._delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])

    def begin_thought(self):
        return ()

    def think(self, piece):
        yield self._delta(reasoning_content=piece)

    def end_thought(self, text, whole):
        return ()

    def end(self, stop):
        if stop == "declined":
            yield self._delta(refusal="I can't help.")
        yield self._delta(
            "length" if stop == "cut" else "tool_calls" if self.used_tools else "stop"
        )
        usage = self.openai_usage("prompt_tokens", "completion_tokens")
        if usage and self.body.get("stream_options", {}).get("include_usage"):
            yield self._chunk(choices=[], usage=usage)
        yield "[DONE]"

    def _delta(self, finish_reason=None, **delta):
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **rest):
        return {"id": self._id, "object": "chat.completion.chunk", "model": self.seen.model, **rest}
