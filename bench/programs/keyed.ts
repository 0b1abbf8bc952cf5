/** The bare program, and a shoot's keys. The engine lets no program read a Stash first, so each run makes them all anew. */
import { readFileSync } from "node:fs";
import { Pki } from "../../components/pki/pki";
import type { Recording } from "../recording";
import applyObjects from "./bare";

const { certificates } = JSON.parse(readFileSync("input.json", "utf8")) as Recording;
const pki = new Pki("web");
for (const name of certificates) pki.issue(name, { authority: "client", usages: ["client"], commonName: name });

export = applyObjects;
