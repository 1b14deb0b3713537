"""Turns a scripted Reply into what is said and billed for one Call."""

import json
from dataclasses import replace
from fractions import Fraction

from . import tokens
from .prices import cost_picos, find_model
from .script import Answer


def answer_call(call, reply, cache):
    text = reply.text
    if text is None:
        text = "" if reply.tools else json.dumps(example(call.schema)) if call.schema else "Done."
    limit = (call.spec.max_output if call.limit is None else call.limit) * call.choices
    usage = reply.usage or counted_usage(call, reply, text, cache)
    if reply.exhaust:
        usage = replace(usage, output=limit + 1)
    cut = usage.output > limit and not reply.overrun
    if cut:
        usage = replace(usage, output=limit, reasoning=min(usage.reasoning, limit))
    tools = [] if cut else reply.tools
    return Answer(call, reply, reply.model or call.model, text, tools, usage, cost(call, reply, usage), cut)


def counted_usage(call, reply, text, cache):
    reasoning = tokens.count(reply.thinking)
    output = reply.output_tokens
    if output is None:
        output = reasoning + tokens.count([text, *([tool.name, tool.arguments] for tool in reply.tools)])
    prompt = cache.usage(call, miss=reply.exhaust)
    return replace(prompt, output=output * call.choices, reasoning=reasoning, searches=reply.searches)


def cost(call, reply, usage):
    model = find_model(call.provider, reply.model or call.model)
    multiple = Fraction(reply.multiple)
    if call.premium:
        multiple *= Fraction(model.premium or 1)
    if call.us_only:
        multiple *= Fraction("1.1")
    return cost_picos(call.provider, model, usage, multiple)


def example(schema):
    """A value that fits a JSON schema. A score of 80 makes Gemini CLI's router choose its main model."""
    if "enum" in schema:
        return schema["enum"][0]
    kind = str(schema.get("type")).lower()
    if kind == "object":
        return {name: example(inner) for name, inner in schema.get("properties", {}).items()}
    return {"array": [], "boolean": False, "integer": 80, "number": 80}.get(kind, "Done")
