"""OpenCode has plugins instead of hooks. Ours hands each event to the relay, and obeys it."""

from __future__ import annotations

import json
from typing import Any

_PLUGIN = r"""
import { exec } from "node:child_process"

// Gives the service's answer. The relay has already turned an outage into the team's choice.
function relay(event, body) {
  const [hook] = HOOKS[event]
  const options = { cwd: body.cwd, timeout: hook.timeout * 1000, maxBuffer: 1 << 28 }
  return new Promise((resolve) => {
    const done = (error, answer, errors) => {
      try {
        resolve(JSON.parse(answer))
      } catch {
        const reason = `Hookgate's relay failed. ${errors || error || ""}`.trim()
        resolve(hook.failClosed ? { decision: "deny", reason } : {})
      }
    }
    const { stdin } = exec(hook.command, options, done)
    stdin.on("error", () => {})
    stdin.end(JSON.stringify({ hook_event_name: event, ...body }))
  })
}

export const Hookgate = async ({ client, directory }) => {
  let config = {}
  const show = (message, variant) =>
    client.tui.showToast({ body: { title: "Hookgate", message, variant } }).catch(() => {})
  const send = async (event, input, output) => {
    const mcp_servers = event.startsWith("tool.") ? Object.keys(config.mcp ?? {}) : undefined
    const answer = await relay(event, { cwd: directory, input, output, mcp_servers })
    const notice = answer.notice ?? answer.systemMessage
    if (notice) show(notice, "warning")
    return answer
  }
  return {
    config: async (loaded) => {
      config = loaded
    },
    "tool.execute.before": async (input, { args }) => {
      const answer = await send("tool.execute.before", input, { args: args ?? {} })
      if (answer.decision === "deny") throw new Error(answer.reason)
    },
    "tool.execute.after": async (input, result) => {
      if (!result) return
      const mcp = Array.isArray(result.content)
      const tool_response = mcp
        ? { content: result.content, isError: result.isError }
        : { output: result.output, exit_code: result.metadata?.exit }
      const answer = await send("tool.execute.after", input, { tool_response })
      const masked = answer.tool_response
      if (masked !== undefined && mcp) {
        result.content = masked.content ?? [{ type: "text", text: masked }]
      } else if (masked !== undefined) {
        result.output = masked.output ?? masked
      }
      if (answer.context && mcp) result.content.push({ type: "text", text: answer.context })
      else if (answer.context) result.output += `\n\n${answer.context}`
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const answer = await send("chat.message", { sessionID }, { prompt })
      if (answer.decision === "deny") {
        show(answer.reason, "error")
        throw new Error(answer.reason)
      }
      if (!answer.context || !parts.length) return
      const { id, messageID } = parts.at(-1)
      const note = { type: "text", text: answer.context, synthetic: true }
      parts.push({ id: `${id}h`, messageID, sessionID, ...note })
    },
    event: async ({ event: { type, properties } }) => {
      if (!(type in HOOKS)) return
      await send(type, { sessionID: properties.sessionID ?? properties.info?.id })
    },
  }
}
"""


def script_name(event: str, windows: bool) -> str:
    return "plugins/hookgate.js"


def script(label: str, hooks: dict[str, list[dict[str, Any]]], windows: bool) -> str:
    return f"// {label}\nconst HOOKS = {json.dumps(hooks, indent=2)}\n{_PLUGIN}"
