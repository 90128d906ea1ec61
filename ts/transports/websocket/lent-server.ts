// Takes the iTLS upgrades of an application's HTTP server, and leaves all else as it would be with no gateway.
//
// An `upgrade` listener alone cannot do that. Every other listener would get the same socket, and Node would stop
// serving the requests that merely offer an upgrade, such as to h2c.
import type { IncomingMessage, Server } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { Server as TlsServer } from "node:tls";
import { offersItls, refuse, type UpgradeRoute } from "./upgrade.js";

type Request = IncomingMessage & { upgrade?: boolean };
type LentServer = Server & { shouldUpgradeCallback?(request: IncomingMessage): boolean };

/** For the versions of Node before `shouldUpgradeCallback`. Each asks its parser's `onIncoming` at that point. */
function decideUpgradesOn(socket: Socket, shouldUpgrade: (request: Request) => boolean): void {
  const { parser } = socket as { parser?: { onIncoming(request: Request, keepAlive: boolean): unknown } };
  if (parser) {
    const { onIncoming } = parser;
    parser.onIncoming = (request, keepAlive) => {
      request.upgrade &&= request.method === "CONNECT" || shouldUpgrade(request);
      return onIncoming.call(parser, request, keepAlive);
    };
  }
}

class UpgradeRouter {
  readonly #server: LentServer;
  readonly #routes = new Set<UpgradeRoute>();

  /** Node emits `upgrade` only while it has a listener. This one gets what no gateway took. */
  readonly #refuseIfAlone = (_request: IncomingMessage, socket: Duplex): void => {
    if (!this.#hasOtherListeners) {
      refuse(socket, 404);
    }
  };

  // The wrappers stay, since others may have wrapped them in turn. With no route, they change nothing.
  constructor(server: LentServer) {
    this.#server = server;
    const emit = server.emit.bind(server) as (...args: unknown[]) => boolean;
    server.emit = (event: string, ...args: unknown[]) => {
      const route = event === "upgrade" ? this.#routeFor(args[0] as IncomingMessage) : undefined;
      route?.take(...(args as Parameters<UpgradeRoute["take"]>));
      return route !== undefined || emit(event, ...args);
    };

    const asBefore = server.shouldUpgradeCallback?.bind(server);
    const shouldUpgrade = (request: IncomingMessage): boolean => {
      if (this.#routes.size > 0 && !this.#hasOtherListeners) {
        return offersItls(request);
      }
      return this.#routeFor(request) !== undefined || (asBefore?.(request) ?? true);
    };
    if (asBefore === undefined) {
      const event = server instanceof TlsServer ? "secureConnection" : "connection";
      server.on(event, (socket: Socket) => decideUpgradesOn(socket, shouldUpgrade));
    } else {
      server.shouldUpgradeCallback = shouldUpgrade;
    }
  }

  add(route: UpgradeRoute): void {
    if (this.#routes.add(route).size === 1) {
      this.#server.on("upgrade", this.#refuseIfAlone);
    }
  }

  delete(route: UpgradeRoute): void {
    if (this.#routes.delete(route) && this.#routes.size === 0) {
      this.#server.off("upgrade", this.#refuseIfAlone);
    }
  }

  get #hasOtherListeners(): boolean {
    return this.#server.listeners("upgrade").some((listener) => listener !== this.#refuseIfAlone);
  }

  #routeFor(request: IncomingMessage): UpgradeRoute | undefined {
    return offersItls(request) ? [...this.#routes].find((route) => route.isOnPath(request)) : undefined;
  }
}

const routers = /* @__PURE__ */ new WeakMap<Server, UpgradeRouter>();

/** Returns a function that removes the route. */
export function addRoute(server: Server, route: UpgradeRoute): () => void {
  const router = routers.get(server) ?? new UpgradeRouter(server);
  routers.set(server, router);
  router.add(route);
  return () => router.delete(route);
}
