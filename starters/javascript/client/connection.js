// One connection to a server: its address, TLS, and the ping that finds it dead.
"use strict";

const fs = require("fs");
const net = require("net");
const tls = require("tls");

const { UsageError } = require("./flags.js");
const { FatalError, LostError, encode } = require("./messages.js");

/** @typedef {import("./messages.js").Json} Json */

const DEFAULT_PORT = 7878;
/** @type {Record<string, number>} */
const WEB_PORTS = { http: 80, https: 443 };
// After this long a quiet we send a ping, and after as long again the connection is dead.
const PATIENCE_MS = 5000;

/** One socket, as messages. */
class Connection {
  /**
   * @param {{host: string, port: number, site: string | null}} address
   * @param {tls.ConnectionOptions | null} trust Null for plain TCP.
   */
  constructor(address, trust) {
    // A name such as localhost has two addresses, and the server may listen on only one.
    const options = { ...address, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 2000 };
    const servername = net.isIP(address.host) ? undefined : address.host;
    this.address = address;
    this.socket = trust ? tls.connect({ ...options, ...trust, servername }) : net.connect(options);
    // Whether what we send may cross a network unencrypted.
    this.isExposed = !trust && !/^(localhost|127(\.\d+){3}|::1)$/.test(address.host);
    this.pinged = false;
    // Else a small message may be held back, on our clock, to be sent with the next.
    this.socket.setNoDelay(true);
    this.socket.setEncoding("utf8");
    if (address.site) {
      // On the web port, one request turns the connection into that of an agent.
      const headers = `Host: ${address.site}\r\nConnection: upgrade\r\nUpgrade: turnstone`;
      this.socket.write(`GET /agent HTTP/1.1\r\n${headers}\r\n\r\n`);
      // Messages wait until it has been answered.
      this.socket.cork();
    }
    this.quiet = setInterval(() => {
      if (this.pinged) this.socket.destroy(new Error("timed out"));
      else this.send({ type: "ping" });
      this.pinged = true;
    }, PATIENCE_MS);
  }

  /** @param {Json} message */
  send(message) {
    this.socket.write(encode(message));
  }

  /** The text that arrives. It ends by throwing the reason. */
  async *chunks() {
    let head = this.address.site ? "" : null;
    try {
      for await (const chunk of this.socket) {
        if (head === null) yield chunk;
        else head = this.readHead(head + chunk);
        // Only now, because the time that the agent spent thinking is not the server's silence.
        this.pinged = false;
        this.quiet.refresh();
      }
    } catch (error) {
      throw this.explain(error);
    }
    throw new LostError("it closed the connection");
  }

  /**
   * Checks the answer to the request, as far as it has come. Gives null once it is whole.
   * @param {string} head
   */
  readHead(head) {
    const [status, ...rest] = head.split("\r\n");
    if (rest.length > 0 && !status.includes(" 101")) {
      throw new Error(`it answered ${JSON.stringify(status.slice(0, 80))}; check the address`);
    }
    if (!head.includes("\r\n\r\n")) return head;
    this.socket.uncork();
    return null;
  }

  /** @param {any} error */
  explain(error) {
    const { host, port } = this.address;
    if (this.socket instanceof tls.TLSSocket && this.socket.authorizationError) {
      return new FatalError(
        `the certificate of ${host} is refused: ${error.message}; ` +
          "check the address, or give your class's CA certificate with --ca FILE"
      );
    }
    if (/^(ERR_SSL_|EPROTO)/.test(error.code) && this.socket.bytesRead === 0) {
      return new FatalError(
        `port ${port} of ${host} does not seem to speak TLS (${error.code}); ` +
          "try it without tls://, or with http://"
      );
    }
    return new LostError(error.message || error.code);
  }

  close() {
    clearInterval(this.quiet);
    this.socket.destroy();
  }
}

/** @param {string} server */
function splitAddress(server) {
  if (/^wss?:\/\//.test(server)) {
    throw new UsageError(
      "this starter has no WebSocket, but `turnstone connect` can connect it: " +
        `turnstone connect "node agent.js" --server ${server}`
    );
  }
  const form = /^(?:(tcp|tls|https?):\/\/)?(?:\[(.+)\]|([^:/]+))(?::(\d{1,5}))?(?:\/.*)?$/;
  const parts = form.exec(server);
  if (!parts || Number(parts[4]) > 65535) {
    const forms = "a web address, HOST, HOST:PORT or [IPV6]:PORT";
    throw new UsageError(`--server is ${forms}, not ${server}`);
  }
  const webPort = WEB_PORTS[parts[1]];
  const site = webPort ? server.split("/")[2] : null;
  return { host: parts[2] || parts[3], port: Number(parts[4] || webPort || DEFAULT_PORT), site };
}

/**
 * @param {Json} flags
 * @returns {tls.ConnectionOptions | null}
 */
function tlsTrust(flags) {
  if (!/^(tls|https):\/\//.test(flags.server)) {
    if (flags.ca) throw new UsageError("--ca needs a server that starts with tls:// or https://");
    return null;
  }
  if (!flags.ca) {
    // Node trusts a list of its own, and only newer releases can add the system's.
    if (!tls.getCACertificates) return {};
    return { ca: [...tls.getCACertificates("default"), ...tls.getCACertificates("system")] };
  }
  try {
    const ca = fs.readFileSync(flags.ca);
    // Parsed here because `tls.connect` would ignore a bad file.
    tls.createSecureContext({ cert: ca });
    return { ca };
  } catch (error) {
    throw new UsageError(`--ca ${flags.ca} is not a readable PEM certificate: ${error}`);
  }
}

module.exports = { Connection, splitAddress, tlsTrust };
