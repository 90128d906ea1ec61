// The names in a JSON or JSON Lines export, such as a cloud registry's.
import { visible } from "../terminal.js";
import type { Entry } from "./names.js";
import type { Problems } from "./problems.js";
import { isTitled, trimmed } from "./table.js";

interface Item {
  readonly value: unknown;
  readonly place: string;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function itemsOfDocument(document: unknown, title: string, problems: Problems): Item[] {
  const numbered = (list: unknown[]): Item[] => list.map((value, i) => ({ value, place: `item ${i + 1}` }));
  if (!isRecord(document)) {
    return numbered(document as unknown[]);
  }
  const members = Object.entries(document);
  const lists = members.filter(([, value]) => Array.isArray(value));
  if (lists.length === 0) {
    return [{ value: document, place: "item 1" }];
  }
  // A name beside a list may be a device's or the list's own.
  if (lists.length > 1 || members.some(([key]) => isTitled(key, title))) {
    const keys = lists.slice(0, 12).map(([key]) => visible(key));
    problems.add(
      "line 1",
      `the devices could be this object or its ${keys.join(" or ")}. Give just their array.`,
    );
    return [];
  }
  const token = members.find(([key, value]) => /^(next|continuation)/i.test(key) && value);
  if (token !== undefined) {
    problems.add(
      "line 1",
      `${visible(token[0])} shows that this is only one page. Export them all, or delete it.`,
    );
  }
  return numbered(lists[0]?.[1] as unknown[]);
}

function itemsOfLines(text: string, problems: Problems): Item[] {
  const items: Item[] = [];
  for (const [i, line] of text.split(/\r\n|[\r\n]/).entries()) {
    const value = line.trim() === "" ? null : parsed(line);
    if (value === undefined) {
      problems.add(
        `line ${i + 1}`,
        "it is not a JSON value, and nor is the whole list. Look for a comment, a stray comma or a missing end.",
      );
      return [];
    }
    if (value !== null) {
      items.push({ value, place: `line ${i + 1}` });
    }
  }
  return items;
}

/** Gives the name, or what is wrong. */
function nameIn(value: unknown, title: string): string | { problem: string } {
  const keys = isRecord(value) ? Object.keys(value).filter((key) => isTitled(key, title)) : [];
  if (isRecord(value) && keys.length !== 1) {
    const all = Object.keys(value).slice(0, 12);
    const count = keys.length === 0 ? "no" : "more than one";
    return {
      problem:
        `it has ${count} member ${visible(title)}; it has ${all.map((key) => visible(key.slice(0, 60))).join(", ")}. ` +
        "Give the member that holds the name with --column.",
    };
  }
  const name = isRecord(value) ? value[keys[0] as string] : value;
  // A longer number has been rounded by the parser.
  return typeof name === "string" || Number.isSafeInteger(name)
    ? trimmed(String(name))
    : { problem: "its name is not a string." };
}

/** A comment or a fence may come first, and is then reported as not being JSON. */
export function startsAsJson(text: string): boolean {
  return /^\s*((```|\/[/*]|#)[^\n]*\n\s*){0,5}(\{\s*["}]|\[\s*(["{[\]]|\d+\s*[,\]]))/.test(text);
}

/** It is an array, an object that holds one array, or a value on each line. An item is a name, or has one. */
export function readJsonList(text: string, title: string, problems: Problems): Entry[] {
  const document = parsed(text.trim());
  const items =
    document === undefined ? itemsOfLines(text, problems) : itemsOfDocument(document, title, problems);
  return items.flatMap(({ value, place }) => {
    const name = nameIn(value, title);
    if (typeof name !== "string") {
      problems.add(place, name.problem);
      return [];
    }
    return { name, place };
  });
}
