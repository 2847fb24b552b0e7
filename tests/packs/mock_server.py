"""An OpenAI-compatible mock server that can behave like Ollama, LM Studio or llama.cpp's."""

import json
import math
import threading

from tests.packs.mock_hub import SilentHandler, run_server


class _CompletionHandler(SilentHandler):
    def do_POST(self):
        mock = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            mock.inspections.append(request)
            self.send(*mock.show_response)
            return
        mock.requests.append(request)
        mock.auth_headers.append(self.headers["Authorization"])
        if mock.fault:
            mock.fault(self)
        elif self.path != "/v1/chat/completions":
            self.send(404, b"404 page not found")
        elif mock.rejected_fields & request.keys():
            self.send(400, {"error": "Unknown field."})
        elif not (mock.supports_images or isinstance(request["messages"][0]["content"], str)):
            self.send(500, {"error": {"message": "Images are not supported."}})
        else:
            self.send(200, _build_completion(mock, request))

    def send(self, status, body, length=None, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": length or len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _build_completion(mock, request):
    alternatives = [
        {"token": token, "logprob": math.log(probability) if probability else None}
        for token, probability in mock.token_probabilities.items()
    ]
    tokens = [
        {"token": leading_token, "top_logprobs": [{"token": leading_token, "logprob": 0}]}
        for leading_token in mock.leading_tokens
    ]
    tokens.append(alternatives[0] | {"top_logprobs": alternatives})
    choice = {
        "message": {"role": "assistant", "content": mock.text},
        "finish_reason": mock.finish_reason,
        "logprobs": {"content": tokens} if mock.has_logprobs and request.get("logprobs") else None,
    }
    usage = {
        "completion_tokens": mock.completion_tokens or request["max_tokens"],
        "prompt_tokens": _count_prompt_tokens(request["messages"], mock.context_tokens),
    }
    return {"model": mock.model or request["model"], "choices": [choice], "usage": usage}


def _count_prompt_tokens(messages, context_tokens):
    """Count as Ollama does: it drops the oldest messages, then keeps half a context of the last."""
    lengths = [len(str(message["content"])) // 3 + 5 for message in messages]
    while len(lengths) > 1 and sum(lengths) > context_tokens:
        del lengths[0]
    return sum(lengths) if sum(lengths) <= context_tokens else context_tokens // 2 + 2


def start_mock_server():
    """Start the server.

    `fault` replaces the request handler, and `stop_event` unblocks a handler that is waiting.
    """
    return run_server(
        _CompletionHandler,
        requests=[],
        auth_headers=[],
        inspections=[],
        show_response=(404, b"404 page not found"),
        context_tokens=8192,
        fault=None,
        stop_event=threading.Event(),
        rejected_fields=set(),
        supports_images=True,
        has_logprobs=True,
        model="",
        text="Yes.",
        leading_tokens=(),
        token_probabilities={"Yes": 0.6, "No": 0.2, " yes": 0.1, "The": 0.05},
        finish_reason="stop",
        completion_tokens=0,
    )
