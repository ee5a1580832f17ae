"""A scripted model server that speaks OpenAI's, Anthropic's and Gemini's wire formats, and a few more.

It proves plumbing, never judgement. It keeps its own count of tokens and of overlapping calls.
"""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WIRES = ("openai", "anthropic", "gemini")


class Fault(Enum):
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    BAD_KEY = auto()
    TOO_LARGE = auto()
    HANG = auto()
    DISCONNECT = auto()
    REFUSAL = auto()
    CUT_OFF = auto()
    MALFORMED = auto()


@dataclass
class NoUsage:
    """A good answer from a server that does not say what it cost."""

    answer: dict


@dataclass
class Reasoned:
    """An answer after hidden reasoning, in OpenAI's format. As at xAI, the cap may leave that out."""

    answer: dict
    tokens: int
    within_cap: bool = True


@dataclass
class HttpError:
    status: int
    message: str
    retry_after: str | None = None


@dataclass
class Request:
    wire: str
    model: str
    messages: list
    """(role, text) pairs, the system prompt first."""
    schema: dict
    max_tokens: int
    key: str
    body: dict
    started: float
    ended: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)


class ModelServer(ThreadingHTTPServer):
    """`script(request)` returns a dict or str to answer with, or a Fault, NoUsage, Reasoned or HttpError."""

    request_queue_size = 256

    def __init__(self, script, delay=0.0, count_tokens=lambda text: len(text.encode()) // 4 + 1):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.delay = delay
        self.count_tokens = count_tokens
        self.requests = []
        self.peak = 0
        self.active = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def tokens(self):
        return sum(request.input_tokens + request.output_tokens for request in self.requests)

    def seat(self, wire, name, **more):
        """The settings of a seat served here."""
        return {"model": f"{wire}/{name}", "api_base": f"http://127.0.0.1:{self.server_port}/{wire}", **more}

    def asked(self, model):
        return [request for request in self.requests if request.model == model]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server = self.server
        request = self._read()
        with server.lock:
            server.requests.append(request)
            server.active += 1
            server.peak = max(server.peak, server.active)
        try:
            answer = server.script(request)
            server.closing.wait(server.delay)
            status, payload, headers = self._respond(request, answer)
        finally:
            request.ended = time.monotonic()
            with server.lock:
                server.active -= 1
        if answer is Fault.HANG:
            server.closing.wait()
        if answer in (Fault.HANG, Fault.DISCONNECT):
            self.close_connection = True
            return
        content = json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def _read(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire = self.path.split("/")[1]
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if wire == "ollama":
            model, messages = body.get("model", ""), [("user", body.get("prompt", ""))]
            schema, cap = body.get("format"), body.get("options", {}).get("num_predict", 0)
        elif wire == "bedrock":
            model, cap = self.path.split("/")[3], body["inferenceConfig"]["maxTokens"]
            messages, schema = [(turn["role"], _text(turn["content"])) for turn in body["messages"]], {}
        elif wire == "gemini":
            config = body["generationConfig"]
            turns = [{"role": "system", **body["system_instruction"]}] if "system_instruction" in body else []
            messages = [(turn["role"], _text(turn["parts"])) for turn in turns + body["contents"]]
            model = self.path.split("/models/")[1].split(":")[0]
            schema = config.get("response_json_schema") or config.get("response_schema")
            if not schema:
                # For a model that it does not know, litellm puts the schema at the end of the prompt.
                said, _, fenced = messages[-1][1].rpartition("\nUse this JSON schema:")
                messages[-1], schema = (messages[-1][0], said), json.loads(fenced.strip("` \njson"))
            cap, key = config["max_output_tokens"], self.headers["x-goog-api-key"]
        else:
            messages = [("system", _text(body["system"]))] if "system" in body else []
            messages += [(turn["role"], _text(turn["content"])) for turn in body["messages"]]
            model, cap = body["model"], body.get("max_tokens") or body["max_completion_tokens"]
            if wire != "anthropic":
                schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
                schema = schema or json.loads(messages[0][1].rpartition("\n")[2])
            else:
                schema = (
                    body["tools"][0]["input_schema"] if "tools" in body else body["output_format"]["schema"]
                )
                key = self.headers["x-api-key"]
        return Request(wire, model, messages, schema, cap, key, body, time.monotonic())

    def _respond(self, request, answer):
        count = self.server.count_tokens
        error = answer if isinstance(answer, HttpError) else _errors(request, answer)
        if error is None or (error.status >= 500 and error.status not in (503, 529)):
            # The worst case: whatever got past the front door is billed, however it ends.
            request.input_tokens = count(request.text + json.dumps(request.schema))
            request.output_tokens = request.max_tokens
        if error:
            headers = {"Retry-After": error.retry_after} if error.retry_after else {}
            return (
                error.status,
                {"type": "error", "error": {"code": error.status, "message": error.message}},
                headers,
            )
        if isinstance(answer, Reasoned):
            return 200, _reasoned(request, answer, count), {}
        content = answer.answer if isinstance(answer, NoUsage) else answer
        if isinstance(content, Fault):
            content = "I cannot help with that." if content is Fault.REFUSAL else '{"votes": [{"propo'
        text = content if isinstance(content, str) else json.dumps(content)
        if answer not in (Fault.CUT_OFF, Fault.HANG, Fault.DISCONNECT):
            request.output_tokens = min(count(text), request.max_tokens)
        payload = _PAYLOADS.get(request.wire, _openai)(request, answer, text)
        if isinstance(answer, NoUsage):
            del payload["usageMetadata" if request.wire == "gemini" else "usage"]
        return 200, payload, {}


def _text(content):
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def _errors(request, answer):
    too_large = {
        "openai": "This model's maximum context length is 8192 tokens.",
        "anthropic": "prompt is too long: 9000 tokens > 8192 maximum",
        "gemini": "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    }
    errors = {
        Fault.RATE_LIMIT: HttpError(429, "Slow down.", "0.01"),
        Fault.SERVER_ERROR: HttpError(500, f"Failed while serving the holder of {request.key}."),
        Fault.BAD_KEY: HttpError(401, f"Incorrect API key provided: {request.key}."),
        Fault.TOO_LARGE: HttpError(400, too_large.get(request.wire, too_large["openai"])),
    }
    return errors.get(answer) if isinstance(answer, Fault) else None


def _openai(request, answer, text):
    message = {"content": None, "refusal": text} if answer is Fault.REFUSAL else {"content": text}
    ending = "length" if answer is Fault.CUT_OFF else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request.model,
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": request.input_tokens,
            "completion_tokens": request.output_tokens,
            "total_tokens": request.input_tokens + request.output_tokens,
        },
    }


def _anthropic(request, answer, text):
    block, ending = {"type": "text", "text": text}, "end_turn"
    if answer in (Fault.CUT_OFF, Fault.REFUSAL):
        ending = "max_tokens" if answer is Fault.CUT_OFF else "refusal"
    elif "tools" in request.body and isinstance(answer, dict):
        name = request.body["tools"][0]["name"]
        block, ending = {"type": "tool_use", "id": "toolu_1", "name": name, "input": answer}, "tool_use"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [block],
        "stop_reason": ending,
        "usage": {"input_tokens": request.input_tokens, "output_tokens": request.output_tokens},
    }


def _gemini(request, answer, text):
    ending = "MAX_TOKENS" if answer is Fault.CUT_OFF else "SAFETY" if answer is Fault.REFUSAL else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": ending}],
        "usageMetadata": {
            "promptTokenCount": request.input_tokens,
            "candidatesTokenCount": request.output_tokens,
            "totalTokenCount": request.input_tokens + request.output_tokens,
        },
    }


def _ollama(request, answer, text):
    return {
        "model": request.model,
        "response": text,
        "done": True,
        "done_reason": "length" if answer is Fault.CUT_OFF else "stop",
        "prompt_eval_count": request.input_tokens,
        "eval_count": request.output_tokens,
    }


def _bedrock(request, answer, text):
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
        "stopReason": "end_turn",
        "usage": {
            "inputTokens": request.input_tokens,
            "outputTokens": request.output_tokens,
            "totalTokens": request.input_tokens + request.output_tokens,
        },
    }


def _reasoned(request, answer, count):
    text = json.dumps(answer.answer)
    request.output_tokens = answer.tokens + count(text)
    if answer.within_cap and request.output_tokens > request.max_tokens:
        request.output_tokens = request.max_tokens
        return _openai(request, Fault.CUT_OFF, "")
    payload = _openai(request, answer, text)
    payload["usage"]["completion_tokens_details"] = {"reasoning_tokens": answer.tokens}
    if not answer.within_cap:
        payload["usage"]["completion_tokens"] -= answer.tokens
    return payload


_PAYLOADS = {"anthropic": _anthropic, "gemini": _gemini, "ollama": _ollama, "bedrock": _bedrock}
