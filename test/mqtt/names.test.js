import { expect, test } from "vitest";
import { mqttUsername, scopedClientId } from "../../ts/mqtt/names.js";

test.for([
  ["sensor-17", "plant.example", "sensor-17@plant.example"],
  ["hall/a+b#", "plant.example", "hall%2Fa%2Bb%23@plant.example"],
  ["%2F", "a@b:c", "%252F@a%40b%3Ac"],
  ["$SYS *", "Kühl", "%24SYS%20%2A@K%C3%BChl"],
])("%s of %s is %s", ([name, domain, username]) => {
  expect(mqttUsername({ name, domain })).toBe(username);
});

test("no two identities or ids share a name, and each is one plain topic level", () => {
  const marks = ["a", "A", "@", ":", "%", "40", "/", "+", "#", " ", "\u00e9", "e\u0301", "\ufeff"];
  const words = [...marks, ...marks.flatMap((first) => marks.map((second) => first + second))];
  const usernames = words.flatMap((name) => words.map((domain) => mqttUsername({ name, domain })));
  const ids = marks.flatMap((name) =>
    words.flatMap((domain) => marks.map((id) => scopedClientId(mqttUsername({ name, domain }), id))),
  );
  const all = [...usernames, ...ids];
  expect(new Set(all).size).toBe(all.length);
  expect(
    all.filter((text) => !/^[\w.~%-]+@[\w.~%-]+(:[\w.~%-]+)?$/.test(text) || /%[cu]/.test(text)),
  ).toEqual([]);
});

test.for([[undefined], [{ name: "a" }], [{ name: "", domain: "d" }], [{ name: "\ud800", domain: "d" }]])(
  "%j is no identity",
  ([identity]) => {
    expect(() => mqttUsername(identity)).toThrow(expect.objectContaining({ code: "invalid-argument" }));
  },
);
