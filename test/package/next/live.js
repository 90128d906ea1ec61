"use client";
import { ItlsCredential } from "itls";
import { Reading } from "./hook.js";

export default function Live({ url, file, greeting }) {
  const getOptions = async () => ({ credential: await ItlsCredential.import(file), peer: "gateway" });
  return (
    <main>
      <h1>{greeting}</h1>
      <Reading url={url} getOptions={getOptions} />
    </main>
  );
}
