export type Side = "client" | "server";

export function otherSide(side: Side): Side {
  return side === "client" ? "server" : "client";
}

export type BySide<T = number> = Readonly<Record<Side, T>>;

export function bySide<T>(valueFor: (side: Side) => T): BySide<T> {
  return { client: valueFor("client"), server: valueFor("server") };
}
