// Reads the built declarations through TypeScript's own API. TypeDoc does not run on TypeScript 7.
import { join } from "node:path";
import { SyntaxKind } from "typescript/ast";
import { API, ModuleKind, SymbolFlags } from "typescript/sync";
import { root } from "../lib/paths.mjs";

const TYPES = join(root, "dist/types");
const KINDS = {
  [SyntaxKind.FunctionDeclaration]: "Function",
  [SyntaxKind.ClassDeclaration]: "Class",
  [SyntaxKind.VariableDeclaration]: "Constant",
  [SyntaxKind.InterfaceDeclaration]: "Type",
  [SyntaxKind.TypeAliasDeclaration]: "Type",
};

const isOurs = (node) => node.getSourceFile().fileName.startsWith(TYPES);
const nodesOf = (symbol) => symbol.declarations.map((handle) => handle.resolve()).filter(isOurs);
const hasModifier = (node, kind) => node.modifiers?.some((modifier) => modifier.kind === kind) ?? false;
const isPublic = (node) =>
  node.name?.kind !== SyntaxKind.PrivateIdentifier &&
  !hasModifier(node, SyntaxKind.PrivateKeyword) &&
  !hasModifier(node, SyntaxKind.ProtectedKeyword);

function descendants(node, found = []) {
  node.forEachChild((child) => {
    found.push(child);
    descendants(child, found);
  });
  return found;
}

function commentOf(node) {
  const statement = node.kind === SyntaxKind.VariableDeclaration ? node.parent.parent : node;
  const leading = statement.getFullText().slice(0, -statement.getText().length);
  const [, text = ""] = /.*\/\*\*(.*?)\*\//s.exec(leading) ?? [];
  return text.replace(/^\s*\* ?/gm, "").trim();
}

const codeOf = (node) =>
  node
    .getText()
    .replace(/^(export )?(declare )?/, "")
    .replace(/import\("[^"]*"\)\./g, "")
    .replace(/;$/, "");

class Declarations {
  #program;
  #checker;

  constructor(program) {
    this.#program = program;
    this.#checker = program.getProject().checker;
  }

  /** The exports of one declaration file, as a map from each name to its symbol. */
  exportsOf(file) {
    const module = this.#checker.getSymbolAtLocation(this.#program.getSourceFile(file));
    return new Map(this.#checker.getExportsOfModule(module).map((each) => [each.name, this.#target(each)]));
  }

  /**
   * What the reference says about a symbol. `isValue` is false for a class that a program cannot import, and whose
   * constructor and static members are therefore left out. `uses` are the symbols of the package's types that it names.
   */
  describe(symbol, isValue) {
    const nodes = nodesOf(symbol);
    const [node] = nodes;
    const kind = node.kind === SyntaxKind.ClassDeclaration && !isValue ? "Type" : KINDS[node.kind];
    const common = { name: symbol.name, kind, comment: commentOf(node), members: [], uses: [] };
    if (node.kind === SyntaxKind.ClassDeclaration || node.kind === SyntaxKind.InterfaceDeclaration) {
      const own = node.members.filter(
        (member) => member.kind === SyntaxKind.Constructor || hasModifier(member, SyntaxKind.StaticKeyword),
      );
      const properties = this.#checker.getPropertiesOfType(this.#checker.getDeclaredTypeOfSymbol(symbol));
      const members = [...(isValue ? own : []), ...properties.flatMap((each) => nodesOf(each))];
      return { ...common, members: members.filter(isPublic).map((member) => this.#member(member)) };
    }
    // `const connect: Connect` is shown as the function that its type describes.
    const [alias] = kind === "Constant" && node.type?.typeName ? this.#uses(node.type).flatMap(nodesOf) : [];
    if (alias?.type?.kind === SyntaxKind.FunctionType) {
      const code = `const ${symbol.name}: ${codeOf(alias.type)}`;
      return { ...common, kind: "Function", comment: commentOf(alias), code, uses: this.#uses(alias) };
    }
    // A constant's inferred type repeats the comments of every type that it was built from.
    const code = nodes.map(codeOf).join("\n");
    const shown = kind === "Constant" ? code.replace(/^ *\/\*\*.*?\*\/\n/gms, "") : code;
    return { ...common, code: shown, uses: nodes.flatMap((each) => this.#uses(each)) };
  }

  #member(node) {
    const inner = descendants(node).filter((each) => each.kind === SyntaxKind.PropertySignature);
    return {
      code: codeOf(node),
      comment: commentOf(node),
      uses: this.#uses(node),
      members: inner
        .filter(commentOf)
        .map((each) => ({ code: each.name.getText(), comment: commentOf(each), uses: [], members: [] })),
    };
  }

  #uses(node) {
    const names = [node, ...descendants(node)].flatMap(
      ({ typeName, exprName, qualifier }) => typeName ?? exprName ?? qualifier ?? [],
    );
    const symbols = names.map((name) => this.#target(this.#checker.getSymbolAtLocation(name)));
    return [...new Set(symbols)].filter((symbol) => nodesOf(symbol).some(({ kind }) => kind in KINDS));
  }

  #target(symbol) {
    return symbol.flags & SymbolFlags.Alias ? this.#checker.getAliasedSymbol(symbol) : symbol;
  }
}

/** Calls `use` with a reader of these declaration files, and returns its result. */
export function withDeclarations(files, use) {
  const api = new API({ cwd: root });
  try {
    const options = { module: ModuleKind.NodeNext, types: ["node"], strict: true };
    return use(new Declarations(api.createProgram(files, options)));
  } finally {
    api.close();
  }
}
