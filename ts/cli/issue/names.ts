import { isUtf8 } from "node:buffer";
import iconv from "iconv-lite";
import { nameProblem } from "../../keys/name.js";
import { visible } from "../terminal.js";
import type { Problems } from "./problems.js";

export interface Entry {
  readonly name: string;
  /** Such as "line 7". */
  readonly place: string;
}

const AS_TEXT = "Format the column as text, enter the names again and save.";
const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)";
const DAMAGE: [RegExp, string][] = [
  [/^\d([.,]\d+)?E\+\d+$/i, `is a long number that a spreadsheet has rounded. ${AS_TEXT}`],
  [new RegExp(`^\\d\\d?-${MONTH}(-\\d\\d)?$`, "i"), `has been made a date by a spreadsheet. ${AS_TEXT}`],
  [/^#(N\/A|REF!|VALUE!|NAME\?|DIV\/0!|NUM!|NULL!|SPILL!|#{2,})$/, `is a spreadsheet's error. ${AS_TEXT}`],
  [
    /^(#+\s|```|[-*+•]\s|\/\/|<\S.*>$|\{.*\}$|\[.*\]$|\(.*\)$|[|│].*[|│]$|[\s=*+|:~_\u2500-\u257f-]{3,}$|[{}[\]]+$)/,
    "looks like a comment or markup, and a list has none. Delete the line.",
  ],
  [
    /<\/?[a-z][^<>]*>|&(nbsp|amp|lt|gt|quot|#\d+);|^(\*\*|`).+\2$/i,
    "has HTML or Markdown in it. Leave only the name.",
  ],
  [/^(-+|\?+|n\/a)$/i, "stands for no name. Fill it in, or delete the row."],
  [/\ufffd/, "has a character that was lost in saving. Save the list as UTF-8, or give --encoding."],
  [
    /(?![ \u3000]|\u200c|\u200d)[\p{Cf}\p{Z}]/u,
    "has an invisible character or an unusual space. Type it again.",
  ],
];

// What a name in Windows-1250, Windows-1254 or Mac Roman does not turn into when it is read as Windows-1252: these
// letters, and a sign that touches no letter. The bytes of è, ø and ê, for example, are also those of č, ř and ę.
const SURELY_WESTERN = /[àáâäåçéëíîóôöúüß]|ñ(?=[aeiou])|ã(?=[eo])|(?<!\p{L})\P{L}(?!\p{L})/giu;
// Cyrillic, Greek, Hebrew, Arabic and East Asian words become accented letters alone.
const WORD_WITHOUT_ASCII = /(?<!\p{L})[^\P{L}a-zA-Z]+(?!\p{L})/u;

/** For a name whose encoding was guessed. No detector can tell code pages apart by a few letters. */
export function mayBeOtherCodePage(name: string): boolean {
  return /[^ -~]/.test(name.replace(SURELY_WESTERN, "")) || WORD_WITHOUT_ASCII.test(name);
}

function isMisreadUtf8(name: string): boolean {
  if (!/[\u00c2-\u00f4]/.test(name)) {
    return false;
  }
  const bytes = iconv.encode(name, "windows-1252");
  return isUtf8(bytes) && iconv.decode(bytes, "windows-1252") === name;
}

/** What shows that a valid name is not the one that was meant. A name given as an argument is spared this. */
export function damageOf(name: string): string | undefined {
  if (isMisreadUtf8(name)) {
    return "is UTF-8 that was read as Windows-1252. Mend it, and save the whole list as UTF-8.";
  }
  return DAMAGE.find(([pattern]) => pattern.test(name))?.[1];
}

/** Returns the entries with their names as they will be issued. */
export function checkNames(
  entries: readonly Entry[],
  problems: Problems,
  doubt?: (name: string) => string | undefined,
): Entry[] {
  const seen = new Map<string, Entry>();
  for (const { name: given, place } of entries) {
    const name = given.normalize("NFC");
    const earlier = seen.get(name.toLowerCase());
    const invalid = nameProblem(name);
    const damage = invalid ?? doubt?.(name);
    if (damage !== undefined) {
      problems.add(place, invalid ? `a name ${invalid}.` : `${visible(name)} ${damage}`);
    } else if (earlier === undefined) {
      seen.set(name.toLowerCase(), { name, place });
    } else if (earlier.name === name) {
      problems.add(place, `${visible(name)} is a duplicate of ${earlier.place}.`);
    } else {
      problems.add(
        place,
        `${visible(name)} differs only in case from ${visible(earlier.name)} (${earlier.place}).`,
      );
    }
  }
  return [...seen.values()];
}
