// Keeps a Node program's calls on Brake when it loads a .env file that names a gateway.
// A session copies this beside its plan, and names it in NODE_OPTIONS.
const fs = require("fs");
const plan = require("./plan.json");
const { readFileSync } = fs;
const env = process.env;

process.env = new Proxy(env, {
  set(_, name, value) {
    const instead = Object.hasOwn(plan.instead, name) ? plan.instead[name] : {};
    const text = String(value).trim();
    env[name] = Object.hasOwn(instead, text) ? instead[text] : value;
    return true;
  },
});

fs.readFileSync = function (path, ...rest) {
  const content = readFileSync.call(this, path, ...rest);
  const named = String(path).endsWith(".env") && fs.realpathSync(path) === plan.file;
  // A program that only shows the file, such as an agent, has not chosen its gateway.
  if (named && /[\\/]@?dotenvx?[\\/]/.test(new Error().stack)) {
    for (const [name, ours] of Object.entries(plan.remove)) {
      if (env[name] === ours) delete env[name];
    }
    Object.assign(env, plan.set);
  }
  return content;
};
