import type { ImageTable } from "./table";

export const MACHINE_IMAGES = {} satisfies ImageTable;
