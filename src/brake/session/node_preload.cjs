// Loaded into each Node.js process of a session. Before 22.21 Node ignores HTTPS_PROXY, and in every version
// a library that makes its own agent does. All of them end in tls.connect, so the proxy is applied there.
"use strict";

const HTTPS_PORT = 443;
const LONGEST_REPLY = 65536;

// Any other proxy is the user's own business. Bun and Deno read the variables themselves.
function brakesProxy() {
  const named = process.env.https_proxy || process.env.HTTPS_PROXY || "";
  const found = /^http:\/\/(brake:[^@]*)@([\d.]+):(\d+)\/?$/.exec(named);
  if (!found || process.versions.bun || process.versions.deno) return null;
  return { login: Buffer.from(found[1]).toString("base64"), host: found[2], port: Number(found[3]) };
}

const proxy = brakesProxy();
const exemptions = (process.env.no_proxy || process.env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);

function isExempt(host) {
  return ["localhost", ...exemptions].some((entry) => {
    const domain = entry.replace(/:443$/, "").replace(/^\*?\./, "");
    return entry === "*" || host === domain || host.endsWith(`.${domain}`);
  });
}

// tls.connect takes (options) or (port, host, options), and a callback after either.
function optionsOf(args) {
  const given = args.find((each) => each && typeof each === "object");
  if (given === args[0]) return { ...given };
  return { port: args[0], ...(typeof args[1] === "string" && { host: args[1] }), ...given };
}

// A caller with its own socket, look-up or local address has chosen a route, and keeps it.
function hostToTunnel(options) {
  const host = String(options.host || "localhost").toLowerCase().replace(/\.$/, "");
  const hasOwnRoute = options.socket || options.path || options.lookup || options.localAddress;
  const isName = /^[\w.-]+$/.test(host) && !require("net").isIP(host);
  return Number(options.port) === HTTPS_PORT && isName && !hasOwnRoute && !isExempt(host) ? host : null;
}

// tls.connect must return at once, so the handshake is written to a stream that waits for the proxy's answer.
function tunnelTo(host) {
  const socket = require("net").connect({ host: proxy.host, port: proxy.port, noDelay: true });
  const target = `${host}:${HTTPS_PORT}`;
  let reply = "";
  let waiting = null;
  let isOpen = false;
  const stream = new (require("stream").Duplex)({
    read: () => socket.resume(),
    write(data, _encoding, done) {
      if (isOpen) socket.write(data, done);
      else waiting = () => socket.write(data, done);
    },
    final: (done) => socket.end(done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });

  function fail(reason) {
    const error = new Error(`Brake did not connect to ${host}: ${reason}`);
    stream.destroy(Object.assign(error, { code: "ECONNREFUSED" }));
  }

  function readReply(data) {
    reply += data.toString("latin1");
    const end = reply.indexOf("\r\n\r\n");
    if (end < 0) return reply.length > LONGEST_REPLY && fail("its answer has no end");
    if (!/^HTTP\/1\.[01] 200/.test(reply)) {
      const body = Buffer.from(reply.slice(end), "latin1").toString().trim();
      return fail(body || reply.split("\r\n")[0]);
    }
    isOpen = true;
    if (waiting) waiting();
  }

  socket.on("data", (data) => (isOpen ? stream.push(data) || socket.pause() : readReply(data)));
  socket.on("end", () => (isOpen ? stream.push(null) : fail("it closed the connection")));
  socket.on("error", (error) => stream.destroy(error));
  socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nProxy-Authorization: Basic ${proxy.login}\r\n\r\n`);
  return { socket, stream };
}

if (proxy) {
  const tls = require("tls");
  const direct = tls.connect;
  tls.connect = function connect(...args) {
    const options = optionsOf(args);
    const host = hostToTunnel(options);
    if (!host) return direct.apply(this, args);
    const { socket, stream } = tunnelTo(host);
    const callbacks = args.filter((each) => typeof each === "function");
    let secure;
    try {
      secure = direct.call(this, { ...options, socket: stream }, ...callbacks);
    } catch (error) {
      stream.destroy();
      throw error;
    }
    // A pool lets go of an idle connection with unref, or the process would never end.
    for (const name of ["ref", "unref", "setKeepAlive"]) {
      secure[name] = (...values) => (socket[name](...values), secure);
    }
    // Node leaves these to whoever brings a socket. Libraries wait for `connect` to end their connect timeout.
    if (options.timeout) secure.setTimeout(options.timeout);
    socket.once("connect", () => secure.emit("connect"));
    return secure;
  };
  require("module").syncBuiltinESMExports();
}
