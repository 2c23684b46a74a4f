"""The providers' wire formats, and the rules that their documentation states, for `MockProvider`.

Reply number N reasons "Thought N", and is signed in its provider's way. `check` finds those numbers again.
"""

import base64
import json
import re
import struct
from hashlib import sha256
from zlib import crc32

from tests.knowledge_sources.providers.server import KEY, Rejected


def require(condition, message, status=400):
    if not condition:
        raise Rejected(message, status)


def event(data, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def signed(number, *bound):
    digest = sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()
    return base64.b64encode(f"{number} {digest * 9}".encode()).decode()


def number_in(signature, *bound):
    number = base64.b64decode(signature).decode().partition(" ")[0]
    require(signature == signed(number, *bound), "Invalid `signature`. The block is bound to a different conversation.")
    return int(number)


class Format:
    base = ""
    content_type = "text/event-stream"
    options = {}
    returns_reasoning = True
    binds_reasoning = False

    def error(self, rejected):
        return json.dumps({"error": {"message": rejected.message, **rejected.fields}})


class Chat(Format):
    """OpenAI's chat completions, which keep a model's reasoning to themselves."""

    model = "openai/gpt-5.2"
    base = "/v1"
    env = {"OPENAI_API_KEY": KEY}
    returns_reasoning = False
    own_fields = set()
    own_usage = {}

    def check(self, seen):
        body = seen.body
        self.check_key(seen)
        require(seen.path.partition("?")[0].endswith("/chat/completions"), "Not found", 404)
        require(body.get("stream"), "This mock only streams")
        require("temperature" not in body, "Unsupported value: 'temperature' does not support this value.")
        open_calls = set()
        for message in body["messages"]:
            unknown = set(message) - {"role", "content", "tool_calls", "tool_call_id"} - self.own_fields
            require(not unknown, f"Unknown fields of a message: {unknown}")
            if message["role"] == "tool":
                require(message["tool_call_id"] in open_calls, "A tool message must answer a preceding call.")
            if message["role"] == "assistant":
                open_calls = {call["id"] for call in message.get("tool_calls", [])}
                require(all(len(id) <= 40 for id in open_calls), "Invalid 'tool_calls[0].id': string too long.")
                seen.thoughts.append(self.thought_in(message))
        seen.max_tokens = body.get("max_completion_tokens") or body.get("max_tokens")
        seen.effort = body.get("reasoning_effort")

    def check_key(self, seen):
        require(seen.headers.get("authorization") == f"Bearer {KEY}", "Incorrect API key provided", 401)

    def thought_in(self, message):
        return None

    def thinking(self, number):
        return []

    def events(self, say, seen, number):
        def chunk(delta, finish_reason=None):
            return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

        head = {"id": f"chat-{number}", "object": "chat.completion.chunk", "created": 1, "model": seen.body["model"]}
        yield chunk({"role": "assistant", "content": ""})
        yield from map(chunk, self.thinking(number))
        yield from (chunk({"content": piece}) for piece in halves(say.text) if piece)
        if say.tool:
            start = {"index": 0, "id": f"call_{number}", "type": "function"}
            yield chunk({"tool_calls": [start | {"function": {"name": say.tool, "arguments": ""}}]})
            for piece in halves(say.written_arguments):
                yield chunk({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
        endings = {"done": "tool_calls" if say.tool else "stop", "length": "length", "blocked": "content_filter"}
        yield chunk({}, endings[say.ending])
        usage = {"prompt_tokens": say.read, "completion_tokens": say.written, "total_tokens": say.read + say.written}
        usage["prompt_tokens_details"] = {"cached_tokens": say.cached}
        usage["completion_tokens_details"] = {"reasoning_tokens": say.thought}
        yield event(head | {"choices": [], "usage": usage | self.own_usage})
        yield b"data: [DONE]\n\n"

    def whole(self, say, number):
        """Not streamed."""
        function = {"name": say.tool, "arguments": say.written_arguments}
        calls = [{"id": f"call_{number}", "type": "function", "function": function}] if say.tool else None
        message = {"role": "assistant", "content": say.text, "tool_calls": calls}
        usage = {"prompt_tokens": say.read, "completion_tokens": say.written, "total_tokens": say.read + say.written}
        return {"choices": [{"index": 0, "finish_reason": "stop", "message": message}], "usage": usage}


class Azure(Chat):
    model = "azure/my-deployment"
    base = ""
    env = {"AZURE_API_KEY": KEY}
    options = {"api_version": "2025-04-01-preview", "base_model": "azure/gpt-5.2"}

    def check_key(self, seen):
        require(seen.headers.get("api-key") == KEY, "Access denied due to invalid subscription key", 401)
        expected = "/openai/deployments/my-deployment/chat/completions?api-version=2025-04-01-preview"
        require(seen.path == expected, "Resource not found", 404)
        require("max_tokens" not in seen.body, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")


class DeepSeek(Chat):
    model = "deepseek/deepseek-v4-pro"
    env = {"DEEPSEEK_API_KEY": KEY}
    returns_reasoning = True
    own_fields = {"reasoning_content"}

    def thought_in(self, message):
        require("reasoning_content" in message, "The `reasoning_content` in the thinking mode must be passed back.")
        own = re.fullmatch(r"Thought (\d+)", message["reasoning_content"])
        return own and int(own[1])

    def thinking(self, number):
        return [{"content": None, "reasoning_content": piece} for piece in halves(f"Thought {number}")]


class OpenRouter(Chat):
    """With Gemini behind it."""

    model = "openrouter/google/gemini-3.5-flash"
    env = {"OPENROUTER_API_KEY": KEY}
    returns_reasoning = True
    own_fields = {"reasoning_details"}
    own_usage = {"cost": 0.00125}

    def details(self, number):
        common = {"format": "google-gemini-v1", "index": 0}
        secret = {"type": "reasoning.encrypted", "id": f"call_{number}", "data": signed(number)}
        return [common | {"type": "reasoning.text", "text": f"Thought {number}"}, common | secret]

    def thought_in(self, message):
        own = re.fullmatch(r"call_(\d+)", message.get("tool_calls", [{"id": ""}])[0]["id"])
        require(not own or message.get("reasoning_details") == self.details(own[1]), "Missing a thought_signature.")
        return own and int(own[1])

    def thinking(self, number):
        text, secret = self.details(number)
        pieces = [{"reasoning": piece, "reasoning_details": [text | {"text": piece}]} for piece in halves(text["text"])]
        return [*pieces, {"reasoning_details": [secret]}]


class Responses(Format):
    model = "openai/gpt-5.5"
    base = "/v1"
    env = {"OPENAI_API_KEY": KEY}

    def check(self, seen):
        body = seen.body
        require(seen.headers.get("authorization") == f"Bearer {KEY}", "Incorrect API key provided", 401)
        wrong_api = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
        require(seen.path == "/v1/responses", wrong_api)
        require("temperature" not in body, "Unsupported parameter: 'temperature' is not supported with this model.")
        for tool in body.get("tools", []):
            require(tool["type"] != "function" or tool.get("strict") is False, "'additionalProperties' must be false.")
        thought = None
        for item in body["input"]:
            require(len(item.get("call_id", "")) <= 64, "Invalid 'call_id': string too long.")
            if item.get("type") == "reasoning":
                require(item.get("encrypted_content"), f"Item with id '{item.get('id')}' not found.", 404)
                thought = number_in(item["encrypted_content"])
            elif item.get("type") == "function_call":
                seen.thoughts.append(thought)
                thought = None
        seen.max_tokens = body.get("max_output_tokens")
        seen.effort = (body.get("reasoning") or {}).get("effort")

    def events(self, say, seen, number):
        for sequence, (kind, fields) in enumerate(self._events(say, seen, number)):
            yield event({"type": f"response.{kind}", "sequence_number": sequence, **fields}, named=True)

    def _events(self, say, seen, number):
        response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": seen.body["model"]}
        yield "created", {"response": response | {"status": "in_progress", "output": []}}
        summary = [{"type": "summary_text", "text": f"Thought {number}"}]
        items = [{"type": "reasoning", "id": f"rs_{number}", "summary": summary}]
        if "reasoning.encrypted_content" in seen.body.get("include", []):
            items[0]["encrypted_content"] = signed(number)
        if say.text:
            content = [{"type": "output_text", "text": say.text, "annotations": []}]
            items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
        if say.tool:
            ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
            items.append({"type": "function_call", **ids, "name": say.tool, "arguments": say.written_arguments})
        for index, item in enumerate(items):
            place = {"output_index": index, "item_id": item["id"]}
            empty = {name: type(item[name])() for name in ("content", "arguments", "summary") if name in item}
            yield "output_item.added", {"output_index": index, "item": item | empty}
            if item["type"] == "message":
                yield "output_text.delta", place | {"content_index": 0, "delta": say.text}
            for piece in halves(item["arguments"]) if item["type"] == "function_call" else ():
                yield "function_call_arguments.delta", place | {"delta": piece}
            yield "output_item.done", {"output_index": index, "item": item}
        usage = {"input_tokens": say.read, "output_tokens": say.written, "total_tokens": say.read + say.written}
        usage["input_tokens_details"] = {"cached_tokens": say.cached}
        usage["output_tokens_details"] = {"reasoning_tokens": say.thought}
        status = "completed" if say.ending == "done" else "incomplete"
        if reason := {"length": "max_output_tokens", "blocked": "content_filter"}.get(say.ending):
            response["incomplete_details"] = {"reason": reason}
        yield status, {"response": response | {"status": status, "output": items, "usage": usage}}


class Anthropic(Format):
    model = "anthropic/claude-opus-5-5"
    env = {"ANTHROPIC_API_KEY": KEY}
    binds_reasoning = True
    endings = {"done": "end_turn", "length": "max_tokens", "blocked": "refusal"}

    def error(self, rejected):
        error = {"type": "invalid_request_error", "message": rejected.message, **rejected.fields}
        return json.dumps({"type": "error", "error": error})

    def check(self, seen):
        body = seen.body
        require(seen.headers.get("x-api-key") == KEY, "invalid x-api-key", 401)
        require("temperature" not in body, "`temperature` is deprecated for this model.")
        for id in re.findall(r'"tool_use_id": "(.*?)"', json.dumps(body)):
            require(re.fullmatch(r"[\w-]{1,64}", id), "tool_use.id: String should match pattern")
        self.check_thinking(seen)
        seen.max_tokens = body["max_tokens"]
        seen.effort = body.get("output_config", {}).get("effort")

    def check_thinking(self, seen):
        for index, message in enumerate(seen.body["messages"]):
            if message["role"] == "assistant":
                signature = self.signature_in(message["content"][0])
                seen.thoughts.append(signature and number_in(signature, self.prefix(seen.body, index)))

    def signature_in(self, block):
        return block.get("signature")

    def prefix(self, body, length):
        """What a block is bound to: all before it but cache marks, and blocks that were left out at the start."""

        def bare(value):
            if isinstance(value, list):
                return [bare(each) for each in value if not (isinstance(each, dict) and "cachePoint" in each)]
            if isinstance(value, dict):
                return {key: bare(each) for key, each in value.items() if key != "cache_control"}
            return value

        return bare([body.get("system"), body.get("tools"), body.get("toolConfig"), body["messages"][:length]])

    def events(self, say, seen, number):
        usage = {"input_tokens": say.read - say.cached, "cache_read_input_tokens": say.cached, "output_tokens": 1}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": seen.body["model"]}
        yield event({"type": "message_start", "message": message | {"content": [], "usage": usage}}, named=True)
        thinking = [{"type": "thinking_delta", "thinking": piece} for piece in halves(f"Thought {number}")]
        thinking.append({"type": "signature_delta", "signature": signed(number, self.prefix(seen.body, None))})
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thinking)]
        if say.text:
            blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": say.text}]))
        if say.tool:
            pieces = [{"type": "input_json_delta", "partial_json": piece} for piece in halves(say.written_arguments)]
            blocks.append(({"type": "tool_use", "id": f"toolu_{number}", "name": say.tool, "input": {}}, pieces))
        for index, (block, deltas) in enumerate(blocks):
            yield event({"type": "content_block_start", "index": index, "content_block": block}, named=True)
            for delta in deltas:
                yield event({"type": "content_block_delta", "index": index, "delta": delta}, named=True)
            yield event({"type": "content_block_stop", "index": index}, named=True)
        delta = {"stop_reason": self.stop_reason(say), "stop_sequence": None}
        yield event({"type": "message_delta", "delta": delta, "usage": {"output_tokens": say.written}}, named=True)
        yield event({"type": "message_stop"}, named=True)

    def stop_reason(self, say):
        return "tool_use" if say.tool and say.ending == "done" else self.endings[say.ending]


class Bedrock(Anthropic):
    """Claude through the Converse API."""

    model = "bedrock/us.anthropic.claude-opus-5-5"
    content_type = "application/vnd.amazon.eventstream"
    env = {"AWS_BEARER_TOKEN_BEDROCK": KEY, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    endings = Anthropic.endings | {"blocked": "guardrail_intervened"}

    def error(self, rejected):
        return json.dumps({"message": rejected.message, **rejected.fields})

    def check(self, seen):
        body = seen.body
        signed_in = re.match(rf"Bearer {KEY}|AWS4-HMAC-SHA256 Credential={KEY}/", seen.headers.get("authorization", ""))
        require(signed_in, "The security token included in the request is invalid.", 403)
        require(seen.path.endswith("/converse-stream"), "This mock only streams", 404)
        require("temperature" not in body["inferenceConfig"], "`temperature` is deprecated for this model.")
        require("strict" not in json.dumps(body.get("toolConfig")), "tools.0.custom.strict: Extra inputs")
        for id in re.findall(r'"toolUseId": "(.*?)"', json.dumps(body)):
            require(re.fullmatch(r"[\w-]{1,64}", id), "toolUseId failed to satisfy constraint")
        self.check_thinking(seen)
        seen.max_tokens = body["inferenceConfig"]["maxTokens"]
        seen.effort = body.get("additionalModelRequestFields", {}).get("output_config", {}).get("effort")

    def signature_in(self, block):
        return block.get("reasoningContent", {}).get("reasoningText", {}).get("signature")

    def events(self, say, seen, number):
        yield self._frame("messageStart", role="assistant")
        signature = {"signature": signed(number, self.prefix(seen.body, None))}
        for piece in (*({"text": piece} for piece in halves(f"Thought {number}")), signature):
            yield self._frame("contentBlockDelta", contentBlockIndex=0, delta={"reasoningContent": piece})
        yield self._frame("contentBlockStop", contentBlockIndex=0)
        if say.text:
            yield self._frame("contentBlockDelta", contentBlockIndex=1, delta={"text": say.text})
            yield self._frame("contentBlockStop", contentBlockIndex=1)
        if say.tool:
            start = {"toolUse": {"toolUseId": f"tooluse_{number}", "name": say.tool}}
            yield self._frame("contentBlockStart", contentBlockIndex=2, start=start)
            for piece in halves(say.written_arguments):
                yield self._frame("contentBlockDelta", contentBlockIndex=2, delta={"toolUse": {"input": piece}})
            yield self._frame("contentBlockStop", contentBlockIndex=2)
        yield self._frame("messageStop", stopReason=self.stop_reason(say))
        usage = {"inputTokens": say.read - say.cached, "cacheReadInputTokens": say.cached, "outputTokens": say.written}
        yield self._frame("metadata", usage=usage | {"totalTokens": say.read + say.written}, metrics={"latencyMs": 1})

    def _frame(self, kind, **fields):
        headers = b""
        for name, value in {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}.items():
            headers += bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        payload = json.dumps(fields).encode()
        lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame = lengths + struct.pack(">I", crc32(lengths)) + headers + payload
        return frame + struct.pack(">I", crc32(frame))


class Gemini(Format):
    model = "gemini/gemini-3.5-flash"
    base = "/v1beta"
    env = {"GEMINI_API_KEY": KEY}
    _FOREIGN = base64.b64encode(b"skip_thought_signature_validator").decode()

    def error(self, rejected):
        return json.dumps(
            {"error": {"code": rejected.status, "message": rejected.message, **rejected.fields}}, indent=2
        )

    def check(self, seen):
        config = seen.body["generationConfig"]
        keys = [seen.headers.get("x-goog-api-key"), seen.headers.get("authorization", "").removeprefix("Bearer ")]
        require(KEY in keys, "API key not valid. Please pass a valid API key.")
        require(":streamGenerateContent" in seen.path, "This mock only streams", 404)
        for content in seen.body["contents"]:
            calls = [part for part in content["parts"] if "function_call" in part or "functionCall" in part]
            if calls:
                signature = calls[0].get("thoughtSignature")
                require(signature, "Function call is missing a thought_signature in functionCall parts.")
                seen.thoughts.append(None if signature == self._FOREIGN else number_in(signature))
        seen.max_tokens = config.get("max_output_tokens") or config.get("maxOutputTokens")
        seen.effort = config.get("thinkingConfig", {}).get("thinkingLevel")

    def events(self, say, seen, number):
        def chunk(parts, **fields):
            return {"candidates": [{"content": {"role": "model", "parts": parts}, **fields}]}

        yield event(chunk([{"text": f"Thought {number}", "thought": True}]))
        if say.text:
            yield event(chunk([{"text": say.text}]))
        if say.tool:
            call = {"name": say.tool, "args": say.arguments}
            yield event(chunk([{"functionCall": call, "thoughtSignature": signed(number)}]))
        usage = {"promptTokenCount": say.read, "cachedContentTokenCount": say.cached, "thoughtsTokenCount": say.thought}
        usage |= {"candidatesTokenCount": say.written - say.thought, "totalTokenCount": say.read + say.written}
        ending = {"done": "STOP", "length": "MAX_TOKENS", "blocked": "SAFETY"}.get(say.ending, say.ending)
        yield event(chunk([{"text": ""}], finishReason=ending) | {"usageMetadata": usage})


FORMATS = [Anthropic(), Chat(), Responses(), Gemini(), Bedrock(), Azure(), OpenRouter(), DeepSeek()]


def name_of(format):
    return type(format).__name__
