// Enough of the grammars of Rust, C, C++ and Fortran to colour them.

const KEYWORDS = {
  rust:
    "as async await break const continue crate dyn else enum extern false fn for if impl in let " +
    "loop match mod move mut pub ref return self Self static struct super trait true type unsafe " +
    "use where while",
  c:
    "auto bool break case catch char class const constexpr continue default delete do double else " +
    "enum extern false float for goto if inline int long namespace new private protected public " +
    "return short signed sizeof static struct switch template this throw true try typedef typename " +
    "union unsigned using virtual void volatile while",
  fortran:
    "allocatable allocate call case character complex contains cycle deallocate dimension do else " +
    "end enddo endif exit function if implicit integer intent interface logical module none " +
    "parameter program real return select subroutine then type use while",
};

const SLASHES = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
const QUOTED = String.raw`"(?:\\[^]|[^"\\])*"?|'(?:\\.[^'\n]{0,8}|[^'\\])'`;

/**
 * Each group is named after a class in the style sheet.
 * @type {(comment: string, literal: string, keywords: string, flags?: string) => RegExp}
 */
const grammar = (comment, literal, keywords, flags = "") =>
  new RegExp(
    [
      `(?<comment>${comment})`,
      String.raw`(?<literal>${literal}|\b\d\w*)`,
      String.raw`(?<keyword>\b(?:${keywords.replaceAll(" ", "|")})\b)`,
      String.raw`\w+|\s+|[^]`,
    ].join("|"),
    `gu${flags}`,
  );

/** @param {string} path */
function grammarOf(path) {
  if (/\.f(or|\d\d)?$/i.test(path)) {
    const fixedForm = /\.f(or|77)?$/i.test(path) ? String.raw`|(?<!.)[c*].*` : "";
    return grammar(`!.*${fixedForm}`, `".*?"|'.*?'`, KEYWORDS.fortran, "i");
  }
  if (!path.endsWith(".rs")) return grammar(SLASHES, QUOTED, KEYWORDS.c);
  return grammar(SLASHES, String.raw`\br(#*)"[^]*?(?:"\3|$)|${QUOTED}`, KEYWORDS.rust);
}

/**
 * @param {string} text
 * @param {string} path
 */
export function colouredLines(text, path) {
  /** @type {{kind: string | undefined, text: string}[][]} */
  const lines = [[]];
  for (const { 0: token, groups = {} } of text
    .replace(/^\ufeff/, "")
    .trimEnd()
    .matchAll(grammarOf(path))) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    token.split(/\r?\n/).forEach((piece, i) => {
      if (i > 0) lines.push([]);
      const line = lines[lines.length - 1];
      const last = line.at(-1);
      if (last && last.kind === kind) last.text += piece;
      else line.push({ kind, text: piece });
    });
  }
  return lines;
}
