// The module's authorities, master secrets and credentials.
import type { Bytes } from "../util/bytes.js";
import { type Exports, KEY_SIZE, ROLES, type Role, SECRET_SIZE } from "./abi.js";
import type { Engine } from "./engine.js";
import { Handle } from "./handle.js";

export class CoreAuthority extends Handle {
  constructor(engine: Engine, make: (exports: Exports) => number) {
    super(engine, engine.call(make), (c, pointer) => c.itls_authority_release(pointer));
  }

  static load(engine: Engine, params: Uint8Array): CoreAuthority {
    return new CoreAuthority(engine, (c) =>
      engine.create((out) => c.itls_authority_load(out, ...engine.pass(params))),
    );
  }

  bytes(part: "params" | "domain" | "hash"): Bytes {
    return this.engine.call((c) =>
      this.engine.fetch((size) => c[`itls_authority_${part}`](this.pointer, size)),
    );
  }

  epochSeconds(): number {
    return this.engine.call((c) => c.itls_authority_epoch_seconds(this.pointer) >>> 0);
  }
}

export class CoreMaster extends Handle {
  private constructor(engine: Engine, make: (exports: Exports, out: number) => number) {
    const pointer = engine.call((c) => engine.create((out) => make(c, out)));
    super(engine, pointer, (c, master) => c.itls_master_free(master));
  }

  static create(engine: Engine, domain: Uint8Array, epochSeconds: number): CoreMaster {
    return new CoreMaster(engine, (c, out) =>
      c.itls_master_create(out, ...engine.pass(domain), epochSeconds),
    );
  }

  static load(authority: CoreAuthority, secret: Uint8Array): CoreMaster {
    const { engine } = authority;
    return new CoreMaster(engine, (c, out) =>
      c.itls_master_load(out, authority.pointer, ...engine.pass(secret)),
    );
  }

  authority(): CoreAuthority {
    return new CoreAuthority(this.engine, (c) => c.itls_master_authority(this.pointer));
  }

  secret(): Bytes {
    return this.engine.call((c) => {
      const out = this.engine.reserve(SECRET_SIZE);
      c.itls_master_export(this.pointer, out);
      return this.engine.view(out, SECRET_SIZE).slice();
    });
  }

  extract(role: Role, epoch: number, name: Uint8Array): Bytes {
    const { engine } = this;
    return engine.call((c) => {
      const out = engine.reserve(KEY_SIZE[role]);
      engine.check(
        c.itls_master_extract(this.pointer, ROLES.indexOf(role), epoch, ...engine.pass(name), out),
      );
      return engine.view(out, KEY_SIZE[role]).slice();
    });
  }
}

export class CoreCredential extends Handle {
  constructor(authority: CoreAuthority, name: Uint8Array) {
    const { engine } = authority;
    const pointer = engine.call((c) =>
      engine.create((out) => c.itls_credential_new(out, authority.pointer, ...engine.pass(name))),
    );
    super(engine, pointer, (c, credential) => c.itls_credential_release(credential));
  }

  add(role: Role, epoch: number, key: Uint8Array): void {
    const { engine } = this;
    engine.call((c) =>
      engine.check(c.itls_credential_add(this.pointer, ROLES.indexOf(role), epoch, ...engine.pass(key))),
    );
  }

  check(role: Role, epoch: number): void {
    this.engine.call((c) =>
      this.engine.check(c.itls_credential_check(this.pointer, ROLES.indexOf(role), epoch)),
    );
  }

  key(role: Role, epoch: number): Bytes {
    return this.engine.call((c) =>
      this.engine.fetch((size) => c.itls_credential_key(this.pointer, ROLES.indexOf(role), epoch, size)),
    );
  }

  /** Wipes the keys even while a handshake holds the credential. */
  erase(): void {
    if (!this.released) {
      this.engine.call((c) => c.itls_credential_erase(this.pointer));
      this.engine.addon?.forgetKeys();
      this.release();
    }
  }
}

export interface TrustedAuthority {
  readonly authority: CoreAuthority;
  readonly predecessor?: CoreAuthority | undefined;
}

export class CoreKeyring extends Handle {
  constructor(engine: Engine, credentials: readonly CoreCredential[], trusted: readonly TrustedAuthority[]) {
    const pointer = engine.call((c) => engine.create((out) => c.itls_keyring_new(out)));
    super(engine, pointer, (c, keyring) => c.itls_keyring_release(keyring));
    try {
      engine.call((c) => {
        for (const credential of credentials) {
          engine.check(c.itls_keyring_hold(pointer, credential.pointer));
        }
        for (const { authority, predecessor } of trusted) {
          engine.check(c.itls_keyring_trust(pointer, authority.pointer, predecessor?.pointer ?? 0));
        }
        engine.check(c.itls_keyring_seal(pointer));
      });
    } catch (error) {
      this.release();
      throw error;
    }
  }
}
