"""A scripted model on loopback, which speaks the four APIs that the agents use."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

from approvals.decision.signs import text_of

PROMPT = "Run the script."
DONE = "Done."
#: Words from the errands that do offer tools: one of Grok Build's, and one of Qwen Code's.
ERRANDS = ("dashboard line", "Managed memory has")


class ScriptedModel(ThreadingHTTPServer):
    """`on_turn` is given what is new to the model, and returns a (tool, input) to call, or None."""

    def __init__(self, on_turn):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.on_turn, self.turns = on_turn, 0
        #: The body of every request, errands included.
        self.received = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_call(self, request, history):
        """A request that offers no tools is an errand of the agent's, such as naming the chat."""
        if not request.get("tools") or PROMPT not in json.dumps(history):
            return None
        news = list(takewhile(lambda item: not _is_the_models(item), reversed(history)))
        told = text_of(news[::-1], 1 << 20)
        if PROMPT not in told.splitlines() and any(words in told for words in ERRANDS):
            return None
        self.turns += 1
        call = self.on_turn(told)
        return call and (f"call_{self.turns}", *call)


def _is_the_models(item):
    calls = ("function_call", "custom_tool_call")
    return item.get("role") in ("assistant", "model") or item.get("type") in calls


def messages(call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    usage = {"input_tokens": 10, "output_tokens": 5}
    start = {"id": f"msg_{call and call[0]}", "type": "message", "role": "assistant"}
    start |= {"model": "mock", "content": [], "usage": usage}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def chat(call):
    delta = {"role": "assistant", "content": DONE}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        made = {"index": 0, "id": call[0], "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [made]}
    chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [ending], "usage": usage},
        "[DONE]",
    ]


def responses(call):
    text = [{"type": "output_text", "text": DONE}]
    item = {"type": "message", "role": "assistant", "content": text}
    if call and isinstance(call[2], str):
        item = {"type": "custom_tool_call", "call_id": call[0], "name": call[1], "input": call[2]}
    elif call:
        namespace, _, name = call[1].rpartition(".")
        item = {"type": "function_call", "call_id": call[0], "name": name}
        item |= {"arguments": json.dumps(call[2]), "namespace": namespace or None}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response", "usage": usage}},
    ]


def generate_content(call):
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": DONE}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return [{"candidates": [candidate], "usageMetadata": usage}]


#: By how its path ends: the request's key for the conversation, and the events of a turn.
APIS = {
    "/messages": ("messages", messages),
    "/chat/completions": ("messages", chat),
    "/responses": ("input", responses),
    ":streamGenerateContent": ("contents", generate_content),
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.received.append(sent := self.rfile.read(int(self.headers["Content-Length"])))
        request = json.loads(sent)
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            self.send_error(404)
            return
        key, events = api
        body = "".join(map(_sent, events(self.server.next_call(request, request[key])))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def _sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
