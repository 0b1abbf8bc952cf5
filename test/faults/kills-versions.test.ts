import { loadVersion } from "../support/images";
import { searchKills } from "./support/changes";
import { startWorld } from "./support/subject";

const [OLD, NEW] = ["1.33.4", "1.34.3"];

describe("runs that are killed at each write", () => {
  it("upgrade a shoot and take it back, both ways, as unbroken ones do", async () => {
    const world = await startWorld();
    await loadVersion(OLD);
    await searchKills(world, [
      [undefined, { version: OLD }],
      ["emulation", { version: NEW, emulatedVersion: "1.33" }],
      ["back from emulation", { version: OLD }],
      ["upgrade", { version: NEW }],
      ["rollback", { version: OLD }],
    ]).finally(() => world.bucket.stop());
  }).timeout(0);
});
