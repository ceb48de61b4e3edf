interactions:
- request:
    body: '{"model": "shop-model-1", "messages": [{"role": "user", "content": "Where
      is order 1042?"}], "tools": [{"type": "function", "function": {"name": "lookup_order",
      "parameters": {"type": "object", "properties": {"order_id": {"type": "string",
      "pattern": "^[A-Z]-\\d{4}$"}}, "required": ["order_id"]}}}]}'
    headers:
      cookie:
      - synthetic-cookie
    method: POST
    uri: https://api.example/v1/chat/completions
  response:
    body:
      string: '{"id": "r1", "object": "chat.completion", "choices": [{"index": 0,
        "message": {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function",
        "function": {"name": "lookup_order", "arguments": "{\"order_id\": \"1042\"}"}}]},
        "finish_reason": "tool_calls"}]}'
    headers:
      set-cookie:
      - synthetic-cookie
    status:
      code: 200
      message: OK
version: 1
