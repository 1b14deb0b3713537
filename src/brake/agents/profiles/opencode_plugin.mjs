// Adds the wrap-up notice to one tool result of each conversation. A subagent has a conversation of its own.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const BrakeWrapUp = async (_, { notice, told }) => ({
  "tool.execute.after": async ({ sessionID }, result) => {
    const isText = typeof result?.output === "string";
    if (!isText && !Array.isArray(result?.content)) return; // An MCP tool's result is a list of parts.
    let text;
    try {
      text = readFileSync(notice, "utf8");
      writeFileSync(join(told, encodeURIComponent(sessionID)), "", { flag: "wx" });
    } catch {
      return; // It has been told, or there is nothing to tell.
    }
    if (isText) result.output += `\n\n${text}`;
    else result.content.unshift({ type: "text", text }); // First, since a long result loses its end.
  },
});
