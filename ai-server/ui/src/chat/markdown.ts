import DOMPurify from 'dompurify';
import { type TemplateResult, css, html } from 'lit';
import { customElement, property } from 'lit/decorators.js';
import { Marked, type Token } from 'marked';
import { ThemedElement } from '../core/element';
import { controlStyles } from '../shared/controls';
import { splitMarkdown } from './blocks';

const ALLOWED_LINK_PATTERN = /^(?:https?:\/\/|mailto:)/i;
const ALLOWED_TAGS = 'a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul'.split(' ');

const escapeHtml = (text: string): string => text.replace(/[&<>]/g, character => `&#${character.charCodeAt(0)};`);
const renderAsText = ({ raw }: Token): string => escapeHtml(raw);

/** HTML and images are rendered as text: fetching an image would leak whatever the model put in its URL. */
const marked = new Marked({
  breaks: true,
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image: renderAsText,
    link: token => (ALLOWED_LINK_PATTERN.test(token.href) ? false : renderAsText(token)),
    checkbox: ({ checked }) => (checked ? '☑ ' : '☐ '),
  },
});

function renderMarkdown(markdown: string, isContinued: boolean): DocumentFragment {
  const fragment = DOMPurify.sanitize(marked.parse(markdown, { async: false }), {
    ALLOWED_TAGS,
    ALLOWED_ATTR: ['align', 'href', 'start'],
    ADD_URI_SAFE_ATTR: ['align', 'start'],
    ALLOWED_URI_REGEXP: ALLOWED_LINK_PATTERN,
    RETURN_DOM_FRAGMENT: true,
  }) ?? new DocumentFragment();
  fragment.querySelectorAll('a').forEach(link => Object.assign(link, { target: '_blank', rel: 'noopener noreferrer', title: link.href }));
  fragment.querySelectorAll<HTMLElement>('pre, table').forEach(scrollableElement => (scrollableElement.tabIndex = 0));
  fragment.firstElementChild?.classList.toggle('continued', isContinued);
  return fragment;
}

/** Renders streamed Markdown. Stable chunks are rendered once, one per frame, and only the tail is re-rendered. */
@customElement('ai-markdown')
export class Markdown extends ThemedElement {
  @property() text = '';
  private consumedText = '';
  private tailText = '';
  private isContinued = false;
  private renderedTail?: string;

  override render(): TemplateResult {
    return html`<div dir="auto"><div class="stable"></div><div class="tail"></div></div>`;
  }

  override updated(): void {
    const stableContainer = this.queryShadowRoot('.stable');
    const tailContainer = this.queryShadowRoot('.tail');
    if (!this.text.startsWith(this.consumedText)) {
      this.consumedText = '';
      this.tailText = '';
      this.isContinued = false;
      stableContainer?.replaceChildren();
    }
    this.tailText = (this.tailText + this.text.slice(this.consumedText.length)).replaceAll('\r\n', '\n');
    this.consumedText = this.text;
    const chunk = splitMarkdown(this.tailText);
    if (chunk) {
      stableContainer?.appendChild(document.createElement('div')).append(renderMarkdown(chunk.stable, this.isContinued));
      this.tailText = chunk.remainder;
      this.isContinued = chunk.isContinued;
      this.renderedTail = undefined;
    }
    if (chunk && splitMarkdown(this.tailText)) {
      tailContainer?.replaceChildren();
      requestAnimationFrame(() => this.requestUpdate());
    } else if (this.renderedTail !== this.tailText) {
      this.renderedTail = this.tailText;
      tailContainer?.replaceChildren(renderMarkdown(this.tailText, this.isContinued));
    }
  }

  static override styles = [controlStyles, css`
    :host { line-height: 1.6; overflow-wrap: anywhere; }
    .stable > :nth-last-child(n + 3) { content-visibility: auto; }
    .stable > * { display: flow-root; contain-intrinsic-height: auto 800px; }
    :is(.stable > *, .tail, blockquote) > * { margin: 0.75em 0 0; }
    .stable > :first-child > :first-child, .stable:empty + .tail > :first-child, blockquote > :first-child, div > .continued.continued { margin-top: 0; }
    h1, h2, h3, h4, h5, h6 { font-size: 1em; font-weight: 650; }
    h1, h2 { font-size: 1.15em; }
    ul, ol { padding-inline-start: 1.6em; }
    blockquote { padding-inline-start: 12px; border-inline-start: 3px solid var(--line); color: var(--muted); }
    hr { border: 0; border-top: 1px solid var(--line); }
    code { padding: 1px 4px; border-radius: 4px; background: var(--raised); }
    pre { overflow-x: auto; white-space: pre; }
    pre code { padding: 0; font-size: inherit; }
    pre.continued { padding-top: 0; border-top-left-radius: 0; border-top-right-radius: 0; }
    table { display: block; width: fit-content; max-width: 100%; overflow-x: auto; overflow-wrap: normal; }
    tr > :first-child { padding-inline-start: 0; }
    [align='right'] { text-align: end; }
    [align='center'] { text-align: center; }
  `];
}
