/** A pass as a comment for a pull request. */
import type { Outcome } from "./outcome";

/** Names and errors are users' text. */
const escaped = (text: string) =>
  text
    .replace(/[\\<>[\]*_|#~]/g, "\\$&")
    .replace(/@(?=\w)/g, "@&#8203;")
    .replace(/\p{Cc}+/gu, " ");

/** The first line of a notice is its head, and the summary's others are list items already. */
function block(notice: string): string {
  const [head = "", ...lines] = notice.split("\n");
  const items = lines.map((line) => `- ${escaped(line.replace(/^- /, ""))}`);
  return items.length > 0 ? [`**${escaped(head)}**`, "", ...items].join("\n") : escaped(head);
}

export function markdownOf(stack: string, { result, summary = [], notes, changed }: Outcome): string {
  const resources = changed.map((name) => `- ${escaped(name)}`).join("\n");
  return [
    `### ${escaped(stack)}: ${result}`,
    ...[...summary, ...notes].map(block),
    ...(changed.length > 0
      ? [`<details><summary>Resources that change: ${changed.length}</summary>\n\n${resources}\n\n</details>`]
      : []),
  ].join("\n\n");
}
