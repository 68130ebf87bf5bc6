// Splits Markdown into chunks, so that the rendering cost per token does not grow with the length of the answer.
import { Lexer, type Token, type Tokens } from 'marked';

/** The number of characters lexed at once. A larger size is tried if a block has no split point. */
const WINDOW_SIZES = [2000, 8000, 32_000];

export interface MarkdownSplit {
  /** Markdown whose rendering cannot be changed by later text. */
  stable: string;
  remainder: string;
  /** Whether `remainder` continues the last block of `stable`. */
  isContinued: boolean;
}

/** Splits off the leading complete blocks of a long text, or else the first part of its single long block. */
export function splitMarkdown(text: string): MarkdownSplit | undefined {
  for (const size of WINDOW_SIZES) {
    if (text.length <= size) return undefined;
    // A truncated line can be lexed as a different block: the `|` that starts a table row becomes a paragraph.
    const lineEnd = text.lastIndexOf('\n', size - 1) + 1;
    const windowText = text.slice(0, lineEnd > size / 2 ? lineEnd : size);
    const blocks = Lexer.lex(windowText, { gfm: true }).filter(token => token.type !== 'space');
    const lastBlock = blocks.at(-1);
    const start = blocks.length > 1 && lastBlock ? windowText.lastIndexOf(lastBlock.raw.trimEnd()) : 0;
    if (start > 0) return { stable: text.slice(0, start), remainder: text.slice(start), isContinued: false };
    const result = lastBlock?.type === 'list'
      ? splitBeforeLastItem(text, windowText, lastBlock as Tokens.List)
      : splitInsideBlock(text, windowText, lastBlock);
    if (result) return result;
  }
  return { stable: text.slice(0, WINDOW_SIZES.at(-1)), remainder: text.slice(WINDOW_SIZES.at(-1)), isContinued: true };
}

/** A list item can contain any block, so it is never split. */
function splitBeforeLastItem(text: string, windowText: string, { items, start }: Tokens.List): MarkdownSplit | undefined {
  const splitOffset = items.length > 1 ? windowText.lastIndexOf(items.at(-1)?.raw.trimEnd() ?? '') : 0;
  const remainder = text.slice(splitOffset).replace(/^( *)\d+/, (_, indent: string) => indent + String(Number(start) + items.length - 1));
  return splitOffset > 0 ? { stable: text.slice(0, splitOffset), remainder, isContinued: true } : undefined;
}

/** The remainder repeats the block's opening lines: a table header or a code fence. */
function splitInsideBlock(text: string, windowText: string, block: Token | undefined): MarkdownSplit | undefined {
  const openingLineCount = block?.type === 'table' ? 2 : block?.type === 'code' && !block.codeBlockStyle ? 1 : 0;
  const opening = block?.raw.split('\n', openingLineCount).map(line => `${line}\n`).join('') ?? '';
  const separators = block?.type === 'paragraph' ? ['\n', '. ', '。', ' '] : block?.type === 'blockquote' ? [] : ['\n'];
  const splitOffset = separators
    .map(separator => windowText.lastIndexOf(separator, windowText.length * 0.9) + separator.length)
    .find(offset => offset > windowText.length / 2);
  if (!splitOffset || opening.length >= windowText.length / 4) return undefined;
  return { stable: text.slice(0, splitOffset), remainder: opening + text.slice(splitOffset), isContinued: true };
}
