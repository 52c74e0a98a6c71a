// A WebSocket to the page's own server, which logs in, notices a silent link, and reconnects.

const SILENCE_MS = 1500, RETRY_MS = 1000, CONNECT_MS = 8000, TRY_AGAIN_LATER = 1013;
const TOKEN = /^[\w-]*$/;

export class Connection {
  /** One of connecting, open, silent, closed, full, login and wrong-token. */
  status = "connecting";
  /** Milliseconds of silence after which the socket is replaced. */
  patience = CONNECT_MS;
  #protocol;
  #handlers;
  #socket;
  #timers = [];
  #replies = [];
  #attempt = 0;

  /** `handlers` has `status()`, `message(object)` and `binary(buffer)`. */
  constructor(protocol, handlers) {
    this.#protocol = protocol;
    this.#handlers = handlers;
  }

  /** The token is kept for this tab, so that a reload does not ask again. */
  login(token) {
    sessionStorage.setItem("token", token);
    this.#setStatus("connecting");
    this.connect();
  }

  async connect() {
    const attempt = ++this.#attempt, token = sessionStorage.getItem("token") ?? "";
    const result = await checkToken(token);
    if (attempt !== this.#attempt) return;
    if (result === "refused") this.#setStatus(token ? "wrong-token" : "login");
    else if (result === "unreachable") this.#retry("closed");
    else this.#open(token);
  }

  send(message) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  /** Resolves to the reply, whose type is `done` or `error`, or `undelivered` if the link fails first. */
  request(message) {
    return new Promise((resolve) => (this.send(message) ? this.#replies.push(resolve) : resolve({ type: "undelivered" })));
  }

  #open(token) {
    const offered = [this.#protocol, ...(token && TOKEN.test(token) ? [`token.${token}`] : [])];
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/`, offered);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = ({ code }) => this.#retry(code === TRY_AGAIN_LATER ? "full" : "closed");
    this.#setTimers([() => this.#retry("closed"), CONNECT_MS]);
  }

  #receive(data) {
    if (typeof data === "string") {
      const message = JSON.parse(data);
      if (message.type === "done" || message.type === "error") this.#replies.shift()?.(message);
      else this.#handlers.message(message);
    } else {
      this.#handlers.binary(data);
    }
    this.#setTimers([() => this.#setStatus("silent"), SILENCE_MS], [() => this.#retry("closed"), this.patience]);
    this.#setStatus("open");
  }

  // The old socket is not waited for: on a dead link its closing handshake takes a minute.
  #retry(status) {
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
      this.#socket = undefined;
    }
    for (const resolve of this.#replies.splice(0)) resolve({ type: "undelivered" });
    this.#setTimers([() => this.connect(), RETRY_MS]);
    this.#setStatus(status);
  }

  #setTimers(...timers) {
    this.#timers.forEach(clearTimeout);
    this.#timers = timers.map(([action, delay]) => setTimeout(action, delay));
  }

  #setStatus(status) {
    if (status === this.status) return;
    this.status = status;
    this.#handlers.status();
  }
}

async function checkToken(token) {
  try {
    const headers = TOKEN.test(token) ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch("login", { headers, cache: "no-store", signal: AbortSignal.timeout(CONNECT_MS) });
    return response.ok ? "accepted" : response.status === 401 ? "refused" : "unreachable";
  } catch {
    return "unreachable";
  }
}
