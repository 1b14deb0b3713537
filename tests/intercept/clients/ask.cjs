// `ask.cjs CLIENT [PROMPT]` is ask.py for Node.js. With a prompt, it repeats that one.
// NODE_PATH names the folder that has the packages.
"use strict";

const [client, repeated] = process.argv.slice(2);
const apiKey = "made-up-own-key";
const model = "test-model";
const MOST_CALLS = 50;
let sent = 0;

async function plainFetch(content) {
  const reply = await fetch("https://api.openai.com/v1/chat/completions", {
    method: "POST",
    headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
    body: JSON.stringify({ model, max_tokens: 1000, messages: [{ role: "user", content }] }),
  });
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.error.message);
  return body.choices[0].message.content;
}

// The SDK keeps its default retries. Its requests are counted, and the error says how many the last call made.
const vercel = (name, factory, baseURL) => async (prompt, stream) => {
  const { generateText, streamText } = require("ai");
  const counted = (...args) => (sent++, fetch(...args));
  const provider = require(`@ai-sdk/${name}`)[factory]({ apiKey, baseURL, fetch: counted });
  const options = { model: provider(model), prompt, maxOutputTokens: 1000 };
  sent = 0;
  if (!stream) return (await generateText(options)).text;
  let failure;
  const { text } = streamText({ ...options, onError: ({ error }) => (failure = error) });
  return text.then(null, (error) => Promise.reject(failure ?? error));
};

const ask = {
  fetch: plainFetch,
  "vercel-anthropic": vercel("anthropic", "createAnthropic", "https://api.anthropic.com/v1"),
  "vercel-openai": vercel("openai", "createOpenAI", "https://api.openai.com/v1"),
  "vercel-groq": vercel("groq", "createGroq", "https://api.groq.com/openai/v1"),
}[client];

(async () => {
  for (let number = 0; number < MOST_CALLS; number++) {
    console.log(await (repeated ? ask(repeated, false) : ask(`Question ${number}`, number % 2)));
  }
})().catch((error) => console.log(`${error.name} after ${sent} requests: ${error.message}`));
