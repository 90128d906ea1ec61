import { bytesOf, LINK_PRESETS, race, record, scriptFor, withCpuTimes } from "itls/lab";
import { describe, expect, test } from "vitest";
import { MARKUP, PATIENT, usePlayground } from "./page.js";

const open = usePlayground();

const replyTimes = (page) =>
  page.locator(".headline").evaluateAll((all) => all.map(({ dataset }) => Number(dataset.ms)));

describe("Race and Bytes in Chromium", { timeout: 240_000 }, () => {
  test("opens on a result, and follows the keyboard", async () => {
    const { page, texts, settled, setting, expectSound } = await open("");
    await settled();
    expect(await texts(".lane h3")).toEqual([
      "iTLS (sck), 0-RTT hidden name, ticket",
      "iTLS (sck) hidden name",
      "TLS 1.3 mutual P-256",
      "TLS 1.3 mutual RSA-3072",
    ]);
    expect((await texts("#verdict"))[0]).toMatch(
      /^iTLS \(hidden name, ticket\) wins in [\d.]+\ss, [\d.]+\sm?s ahead of .*TLS 1\.3 .*, because .*\.$/,
    );
    expect(await page.locator("rect.cpu").count()).toBeGreaterThan(4);
    expect(page.workers()).toHaveLength(1);
    await expectSound();

    const [before] = await replyTimes(page);
    await page.getByRole("slider", { name: "Latency" }).press("End");
    await setting("latency").toBe("2000");
    await settled();
    expect((await replyTimes(page))[0]).toBeGreaterThan(before + 4000);

    await page.getByLabel("iTLS (yuan-li), first contact").press("Space");
    await page.getByLabel("WebSocket in TLS").check();
    await settled();
    expect((await texts(".lane h3")).at(-1)).toBe("iTLS (yuan-li), 0-RTT first contact");
    expect(await texts(".lane header p:last-child")).toEqual([
      ...Array(4).fill("Name not visible"),
      "Name in the clear",
    ]);
    expect(await texts(".remark")).toContainEqual(expect.stringMatching(/^TCP, TLS, WebSocket [\d.]+ s$/));

    await page
      .getByRole("button", { name: /^ClientHello/ })
      .first()
      .press("Enter");
    expect(await texts('[data-field="name"]')).toEqual([]);
    expect(await texts('[data-field="sealed"] p')).toEqual([
      expect.stringContaining("encrypted to the gateway"),
    ]);
    expect(await texts(".keys b")).toEqual(["CLIENT_EARLY_TRAFFIC_SECRET"]);
    await expectSound();
    await page.keyboard.press("Escape");
    expect(await page.getByRole("dialog").count()).toBe(0);

    await page.getByRole("radio", { name: "Post-quantum" }).check();
    await settled();
    for (const lane of [0, 1]) {
      await page
        .locator(".lane")
        .nth(lane)
        .getByRole("button", { name: /^ClientHello/ })
        .press("Enter");
      expect(await texts('[data-field="group"] code')).toContain("11 ec");
      expect(await texts('[data-field="key_exchange"] small')).toContain("1,218 B");
      await page.keyboard.press("Escape");
    }

    const notices = await page
      .getByText("Licence notices")
      .evaluate(async ({ href }) => (await fetch(href)).text());
    expect(notices).toMatch(/^mcl$.*^chart\.js$/ms);
  });

  test("replays a copied link exactly, in another profile and in Node", async () => {
    // This seed loses the first SYN, whatever the CPU times are.
    const query = "?contenders=itls-full,tls-psk&link=lora&loss=25&seed=24&clientSlowdown=20";
    const first = await open(query, { permissions: ["clipboard-read", "clipboard-write"] });
    await first.press("Copy link");
    await first.page.getByRole("button", { name: "Copied" }).waitFor();
    await first.setting("cpu").toMatch(/^itls-full:[\d._]+,tls-psk:[\d._]+$/);
    await first.settled();
    const second = await open(await first.page.evaluate(() => navigator.clipboard.readText()));
    await second.settled();
    const drawing = ({ page }) => page.locator(".diagram").innerHTML();
    expect(await drawing(second)).toBe(await drawing(first));

    const times = new URL(first.page.url()).searchParams.get("cpu").split(/[:,]/)[1].split("_").map(Number);
    const script = await scriptFor(withCpuTimes(await record("itls-full", { runs: 0 }), times));
    const link = { ...LINK_PRESETS.lora.link, loss: 0.25 };
    const { firstReplyMs, packets } = race(script, { link, seed: 24, clientSlowdown: 20 });
    expect((await replyTimes(second.page))[0]).toBe(firstReplyMs);
    const lane = second.page.locator(".lane").first();
    const lostData = packets.filter(({ lost, kind }) => lost && kind !== "ack").length;
    expect(lostData).toBeGreaterThan(0);
    expect(await lane.locator(".lost:not(.ack)").count()).toBe(lostData);
    expect(await lane.locator(".resent").count()).toBe(packets.filter((each) => each.retransmission).length);
    expect([...first.problems, ...second.problems]).toEqual([]);
  });

  test("notes bad settings, keeps names as text, and counts real bytes", async () => {
    const query = new URLSearchParams({
      contenders: "itls-full",
      mtu: "9",
      link: MARKUP,
      cpu: "itls-full:1",
    });
    const { page, texts, type, settled, setting, expectSound } = await open(`?${query}`);
    await settled();
    expect(await texts("#notes span")).toEqual([
      expect.stringContaining("“mtu” takes a whole number from 127 to 1500, not “9”"),
      expect.stringContaining(MARKUP),
      expect.stringMatching(/^“cpu” takes \d+ times for itls-full/),
    ]);
    await type("Server's name", "x".repeat(256));
    expect((await texts(".problem")).join("")).toContain("1 to 255 bytes");
    await type("Client's name", MARKUP);
    expect(await texts("#notes span")).toEqual([]);
    await setting("client").toBe(MARKUP);
    await settled();
    expect(await texts(".ends span")).toEqual([MARKUP, "gateway"]);

    await page.getByRole("link", { name: "Bytes" }).press("Enter");
    await settled();
    const recording = await record("itls-full", { clientName: MARKUP, runs: 0 });
    expect(await texts(".sizes b")).toEqual([`${bytesOf(recording, "handshake")} B`]);
    const sizes = (await texts(".messages small")).map(Number);
    expect(sizes.reduce((sum, size) => sum + size)).toBe(bytesOf(recording));

    const [packets] = await texts("#packets td");
    await page.getByRole("slider", { name: "MTU" }).press("Home");
    await expect.poll(async () => Number((await texts("#packets td"))[0]), PATIENT).toBeGreaterThan(+packets);
    expect((await texts("#energy td"))[0]).not.toBe("0 mJ");
    await type("Sending, mW", "0");
    await expect.poll(async () => (await texts("#energy td"))[0], PATIENT).toBe("0 mJ");
    await expectSound();

    await page.locator(".bar span").first().click();
    const shown = (await texts(".message > ol code")).join("").replaceAll(" ", "");
    expect(shown).toBe(Buffer.from(recording.records[0].messages[0].bytes).toString("hex"));
    expect(await texts('[data-field="name"] q')).toEqual([MARKUP]);
    expect(await page.locator('img[src="x"]').count()).toBe(0);
  });

  test("gives a message its own size, and a record parts that add up to it", async () => {
    const { page, texts, settled } = await open("?view=bytes&contenders=dtls-rsa&link=lora");
    await settled();
    const numberIn = (text) => Number(text.replace(/\D/g, ""));
    const message = page.getByRole("button", { name: /EncryptedExtensions/ });
    expect(numberIn(await message.textContent())).toBe(6);
    const inAll = numberIn((await texts(".sizes header p"))[0].split("handshake")[1]);
    expect((await texts(".messages small")).map(numberIn).reduce((sum, size) => sum + size)).toBe(inAll);
    await message.click();
    const [total, overhead, ...parts] = (await texts(".sum td")).map(numberIn).reverse();
    expect([parts.at(-1), overhead > 100]).toEqual([6, true]);
    expect(parts.reduce((sum, size) => sum + size, overhead)).toBe(total);
  });

  test("opens the message that a caption names, and lets no caption cover another", async () => {
    const { page, texts, settled, overlaps } = await open("?contenders=itls-ticket,tls-rsa,dtls-p256");
    await settled();
    const names = await page.locator(".caption[role] tspan:not(.tail)").all();
    expect(await texts(".caption tspan")).toEqual(expect.arrayContaining(["Certificate", "Finished"]));
    for (const name of names) {
      await name.dispatchEvent("click");
      expect((await texts(".message h3"))[0].replace(", early", "")).toBe(await name.textContent());
      await page.keyboard.press("Escape");
    }
    for (const caption of await page.getByRole("button", { name: /^(Certificate|Finished)/ }).all()) {
      await caption.press("Enter");
      expect((await texts(".message h3"))[0]).toBe(await caption.locator("tspan").first().textContent());
      await page.keyboard.press("Escape");
    }
    for (const link of ["LoRa-class", "LAN"]) {
      await page.getByLabel(link, { exact: true }).check();
      await settled();
      expect(await overlaps()).toEqual([]);
    }
  });
});
