import { type CSSResultGroup, LitElement, css } from 'lit';
import { session } from './session';

/** The host's `--ai-*` variables, or else defaults that follow the page's `color-scheme`. */
const theme = css`
  :host {
    --accent: var(--ai-accent, light-dark(#4f46e5, #a5b0ff));
    --on-accent: var(--ai-on-accent, light-dark(#fff, #14152b));
    --surface: var(--ai-surface, light-dark(#fff, #17181c));
    --raised: var(--ai-raised, light-dark(#f4f4f6, #24262c));
    --text: var(--ai-text, light-dark(#1b1c20, #ececf0));
    --muted: var(--ai-muted, light-dark(#5f626d, #a3a6b2));
    --line: var(--ai-line, light-dark(#e2e3e8, #34363e));
    --good: var(--ai-good, light-dark(#116c3b, #6fdb9f));
    --warn: var(--ai-warn, light-dark(#8a4b00, #f3c06b));
    --bad: var(--ai-bad, light-dark(#b42323, #ff9c96));
    --radius: var(--ai-radius, 12px);
    --shadow: 0 8px 32px #0000002e;
    display: block;
    min-width: 0;
    color: var(--text);
    font: var(--ai-font-size, 14px) / 1.5 var(--ai-font, system-ui, sans-serif);
  }
  :host([hidden]), [hidden] { display: none !important; }
  * { box-sizing: border-box; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
  h1, h2, h3, p { margin: 0; font-size: inherit; }
  svg { width: 16px; height: 16px; flex: none; fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
  button, input, select, textarea { font: inherit; color: inherit; }
  button {
    display: inline-flex; align-items: center; justify-content: center; gap: 6px;
    padding: 6px 12px; border: 1px solid var(--line); border-radius: calc(var(--radius) * 0.67);
    background: var(--surface); font-weight: 500; cursor: pointer;
  }
  button:hover { background: var(--raised); }
  button:disabled { opacity: 0.45; cursor: default; }
  button.primary { border-color: transparent; background: var(--accent); color: var(--on-accent); }
  button.primary:hover:enabled { filter: brightness(1.1); }
  .muted { color: var(--muted); }
  @media (prefers-reduced-motion) { * { animation: none !important; transition: none !important; } }
`;

export class ThemedElement extends LitElement {
  static override styles: CSSResultGroup = theme;
  protected session = session.bindHost(this);

  protected emitEvent(type: string, detail?: unknown): void {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  protected queryShadowRoot<E extends HTMLElement>(selector: string): E | null {
    return this.renderRoot.querySelector<E>(selector);
  }
}
