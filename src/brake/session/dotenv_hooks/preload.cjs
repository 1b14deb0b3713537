// Keeps a Node program's calls on Brake when it loads a .env file that names a gateway.
// A session copies this beside its plan, and names it in NODE_OPTIONS.
const fs = require("fs");
const plans = require("./plan.json");
const { readFileSync } = fs;
const env = process.env;

function planFor(path) {
  const real = fs.existsSync(path) ? fs.realpathSync(path) : "";
  return Object.hasOwn(plans, real) ? plans[real] : undefined;
}

// `loaded` has the file's values, if its loader has already passed over the variables that were set.
function follow(plan, loaded = {}) {
  for (const [name, ours] of Object.entries(plan.remove)) {
    if (env[name] !== ours) continue;
    if (Object.hasOwn(loaded, name)) env[name] = loaded[name];
    else delete env[name];
  }
  for (const [name, [usual, address]] of Object.entries(plan.set)) {
    if (env[name] === (usual ?? loaded[name])) env[name] = address;
  }
}

process.env = new Proxy(env, {
  set(_, name, value) {
    const text = String(value).trim();
    const insteads = Object.values(plans).map((plan) => (Object.hasOwn(plan.instead, name) ? plan.instead[name] : {}));
    env[name] = insteads.find((each) => Object.hasOwn(each, text))?.[text] ?? value;
    return true;
  },
});

fs.readFileSync = function (path, ...rest) {
  const content = readFileSync.call(this, path, ...rest);
  const plan = String(path).includes(".env") && planFor(path);
  // A program that only shows the file, such as an agent, has not chosen its gateway.
  if (plan && /[\\/]@?dotenvx?[\\/]/.test(new Error().stack)) follow(plan);
  return content;
};

// Node has loaded these by now, and the last one wins.
for (const [at, word] of [...process.execArgv.entries()].reverse()) {
  const flag = /^--env-file(?:-if-exists)?(?:=(.*))?$/.exec(word);
  const path = flag && (flag[1] ?? process.execArgv[at + 1]);
  const plan = path && planFor(path);
  if (plan) follow(plan, require("util").parseEnv?.(readFileSync(path, "utf8")));
}
