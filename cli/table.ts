/** Lines up columns. Text may come from a cluster, and must not steer the terminal. */
export function table(rows: readonly (readonly string[])[], indent = ""): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  const lineOf = (row: readonly string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => (indent + lineOf(row)).replace(/\p{Cc}/gu, " ").trimEnd()).join("\n");
}
