// Decides where a tool comes from. This file only decides, so that tests can ask about any machine.

// clang-tools lacks the compiler's own headers, such as stddef.h. clang-21 also brings libFuzzer.
const CLANG = ["clang-tools=21.1.8", "clang-21=21.1.8"];

/**
 * What each source calls each tool. `conda` lists environments, each a list of packages.
 * With `preferPinned`, conda comes before a copy that is already installed. A source is left out where a current
 * release of it lacks the tool, because one unknown package would fail the line that installs them all.
 */
export const TOOLS = {
  emscripten: {
    title: "Emscripten",
    // This Emscripten depends on binaryen 117, which lacks options that it passes from -O2 up.
    conda: [["emscripten=4.0.9"], ["binaryen=121"]],
    apt: ["emscripten"],
    pacman: ["emscripten"],
    brew: "emscripten",
  },
  buildTools: {
    title: "CMake 3.21 or later, with Ninja",
    conda: [["cmake=4", "ninja=1"]],
    apt: ["cmake", "ninja-build"],
    dnf: ["cmake", "ninja-build"],
    pacman: ["cmake", "ninja"],
    brew: "cmake ninja",
  },
  cargo: {
    title: "cargo",
    conda: [["rust=1.95.0"]],
    // Debian 12's own cargo clones the whole crate index with git. cargo-web is its current one.
    apt: ["cargo-web | cargo"],
    dnf: ["cargo"],
    pacman: ["rust"],
    brew: "rust",
  },
  nativeCompiler: {
    title: "A C and C++ compiler",
    apt: ["gcc", "g++"],
    dnf: ["gcc", "gcc-c++", "libasan", "libubsan"],
    pacman: ["gcc"],
    macos: "xcode-select --install",
  },
  jansson: {
    title: "Jansson, with its headers",
    conda: [["jansson=2.15"]],
    apt: ["libjansson-dev"],
    dnf: ["jansson-devel"],
    pacman: ["jansson"],
    brew: "jansson",
  },
  clangTools: {
    title: "clang-format with clang-tidy",
    // Versions disagree on layout and on findings.
    preferPinned: true,
    conda: [CLANG],
    apt: ["clang-format-19 | clang-format", "clang-tidy-19 | clang-tidy"],
    dnf: ["clang-tools-extra"],
    pacman: ["clang"],
    brew: "micromamba",
  },
  fuzzingCompiler: {
    title: "clang with libFuzzer",
    // A seeded run takes other paths with another version.
    preferPinned: true,
    conda: [CLANG],
    apt: ["clang", "libclang-rt-dev", "llvm"],
    dnf: ["clang", "compiler-rt", "llvm"],
    pacman: ["clang", "compiler-rt", "llvm"],
    brew: "llvm",
  },
  cortexMCompiler: {
    title: "The GNU Arm toolchain, with newlib and the C++ headers",
    apt: ["gcc-arm-none-eabi", "libnewlib-arm-none-eabi", "libstdc++-arm-none-eabi-dev"],
    dnf: ["arm-none-eabi-gcc-cs-c++", "arm-none-eabi-newlib"],
    pacman: ["arm-none-eabi-gcc", "arm-none-eabi-newlib"],
    brew: "--cask gcc-arm-embedded",
  },
  cortexMEmulator: {
    title: "qemu-system-arm",
    apt: ["qemu-system-arm"],
    dnf: ["qemu-system-arm"],
    pacman: ["qemu-system-arm"],
    brew: "qemu",
  },
  aarch64: {
    title: "GCC for aarch64 Linux, with qemu-aarch64",
    apt: ["g++-aarch64-linux-gnu", "qemu-user"],
    dnf: ["gcc-c++-aarch64-linux-gnu", "qemu-user"],
    pacman: ["aarch64-linux-gnu-gcc", "qemu-user"],
  },
  pkgConfig: {
    title: "pkg-config",
    conda: [["pkg-config=0.29"]],
    apt: ["pkg-config"],
    dnf: ["pkgconf-pkg-config"],
    pacman: ["pkgconf"],
    brew: "pkgconf",
  },
  chromium: {
    title: "Chromium",
    apt: ["chromium"],
    dnf: ["chromium"],
    pacman: ["chromium"],
    brew: "--cask google-chrome",
  },
  firefox: {
    title: "Firefox",
    apt: ["firefox-esr | firefox"],
    dnf: ["firefox"],
    pacman: ["firefox"],
    brew: "--cask firefox",
  },
  openssl: {
    title: "OpenSSL 3",
    conda: [["openssl=3.5"]],
    apt: ["openssl"],
    dnf: ["openssl"],
    pacman: ["openssl"],
    brew: "openssl@3",
  },
  opensslWithMlKem: {
    title: "OpenSSL 3.5 or later",
    conda: [["openssl=3.5"]],
    apt: ["openssl"],
    dnf: ["openssl"],
    pacman: ["openssl"],
    brew: "openssl@3",
  },
  go: {
    title: "Go 1.19 or later",
    conda: [["go-nocgo=1.26"]],
    apt: ["golang-go"],
    dnf: ["golang"],
    pacman: ["go"],
    brew: "go",
  },
  tshark: {
    title: "tshark",
    apt: ["tshark"],
    dnf: ["wireshark-cli"],
    pacman: ["wireshark-cli"],
    brew: "wireshark",
  },
  redis: {
    title: "Redis or Valkey",
    conda: [["redis-server=8.8"]],
    apt: ["redis-server"],
    dnf: ["valkey"],
    pacman: ["valkey"],
    brew: "redis",
  },
  valkey: {
    title: "Valkey",
    conda: [["valkey-server=9.1"]],
    dnf: ["valkey"],
    pacman: ["valkey"],
    brew: "valkey",
  },
  mosquitto: {
    title: "Mosquitto",
    conda: [["mosquitto=2.0"]],
    apt: ["mosquitto"],
    dnf: ["mosquitto"],
    pacman: ["mosquitto"],
    brew: "mosquitto",
  },
  nginx: {
    title: "nginx",
    conda: [["nginx=1.31"]],
    apt: ["nginx-light"],
    dnf: ["nginx"],
    pacman: ["nginx"],
    brew: "nginx",
  },
  curl: {
    title: "curl",
    conda: [["curl=8"]],
    apt: ["curl"],
    dnf: ["curl"],
    pacman: ["curl"],
    brew: "curl",
  },
  openssh: {
    title: "OpenSSH's client and server",
    conda: [["openssh=10"]],
    apt: ["openssh-client", "openssh-server"],
    dnf: ["openssh-clients", "openssh-server"],
    pacman: ["openssh"],
    brew: "openssh",
  },
  libcoap: {
    title: "libcoap's client and server",
    apt: ["libcoap3-bin"],
    dnf: ["libcoap-utils"],
    pacman: ["libcoap"],
    brew: "libcoap",
  },
  bun: { title: "Bun", conda: [["bun=1.3"]], brew: "oven-sh/bun/bun" },
  deno: { title: "Deno 2", conda: [["deno=2.8"]], pacman: ["deno"], brew: "deno" },
  newerNode: {
    title: "Node 24 or 26",
    conda: [["nodejs=26.10"]],
    pacman: ["nodejs"],
    brew: "node",
  },
};

/**
 * The routes to try for a tool, best first: "installed", "conda" and "apt".
 * `machine` is { installed, conda, packageManager, isRoot, lifecycle }.
 */
export function routesFor(tool, machine) {
  const installed = machine.installed ? ["installed"] : [];
  const conda = tool.conda && machine.conda ? ["conda"] : [];
  // `prepare` runs inside someone's `npm install`, which has no business changing their system.
  const mayUseApt =
    tool.apt && machine.packageManager === "apt-get" && machine.isRoot && machine.lifecycle !== "prepare";
  const preferred = tool.preferPinned ? [...conda, ...installed] : [...installed, ...conda];
  return mayUseApt ? [...preferred, "apt"] : preferred;
}

const SOURCES = { "apt-get": "apt", dnf: "dnf", pacman: "pacman" };

/** Whether `installLine` can get the tool. */
export function isPackaged(tool, { platform, packageManager }) {
  if (platform === "win32") return true;
  return Boolean(platform === "darwin" ? (tool.brew ?? tool.macos) : tool[SOURCES[packageManager]]);
}

function macosLine(tools) {
  const brewed = tools.flatMap(({ brew }) => brew ?? []);
  const casks = brewed.filter((entry) => entry.startsWith("--cask ")).map((entry) => entry.split(" ")[1]);
  const formulae = brewed.filter((entry) => !entry.startsWith("--cask "));
  return [
    ...tools.flatMap(({ macos }) => macos ?? []),
    ...(formulae.length > 0 ? [`brew install ${formulae.join(" ")}`] : []),
    ...(casks.length > 0 ? [`brew install --cask ${casks.join(" ")}`] : []),
  ].join("; ");
}

/** The one line that gets a person all these tools. `machine` is { platform, packageManager, isRoot }. */
export function installLine(tools, { platform, packageManager, isRoot }) {
  if (platform === "win32") return "wsl --install";
  if (platform === "darwin") return macosLine(tools);
  const sudo = isRoot ? "" : "sudo ";
  const packages = [...new Set(tools.flatMap((tool) => tool[SOURCES[packageManager]]))];
  if (packageManager === "pacman") return `${sudo}pacman -S ${packages.join(" ")}`;
  if (packageManager === "dnf") return `${sudo}dnf install ${packages.join(" ")}`;
  const hasAlternatives = packages.some((entry) => entry.includes("|"));
  const request = hasAlternatives ? `satisfy "${packages.join(", ")}"` : `install ${packages.join(" ")}`;
  return `${sudo}apt-get update && ${sudo}apt-get ${request}`;
}
