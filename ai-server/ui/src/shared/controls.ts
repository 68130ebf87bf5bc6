// Controls and styles that the views share. The launcher does not load them.
import { type TemplateResult, css, html, nothing } from 'lit';
import { ThemedElement } from '../core/element';

const ICON_PATHS = {
  attach: 'm20 11-8.5 8.5a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 4.7 4.7l-8 8a1.6 1.6 0 0 1-2.3-2.3l7-7',
  back: 'm15 5-7 7 7 7',
  check: 'm5 13 4 4 10-10',
  close: 'm6 6 12 12M18 6 6 18',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  down: 'M12 5v14m-6-6 6 6 6-6',
  edit: 'M4 20l1-5L16 4l4 4L9 19z',
  file: 'M6 3h8l4 4v14H6zM13 3v5h5',
  history: 'M12 3a9 9 0 1 0 .01 0M12 7v5l3 2',
  inbox: 'M3 13l3-8h12l3 8v6H3zm0 0h5l1 3h6l1-3h5',
  link: 'm9 15 6-6M11 6l1-1a4.9 4.9 0 0 1 7 7l-1 1m-5 5-1 1a4.9 4.9 0 0 1-7-7l1-1',
  more: 'm9 6 6 6-6 6',
  plus: 'M12 5v14M5 12h14',
  redo: 'M19 15a8 8 0 1 1-1-8l2 2m0-5v5h-5',
  send: 'M12 19V5m-6 6 6-6 6 6',
  stop: 'M7 7h10v10H7z',
  switch: 'm8 9 4-4 4 4m0 6-4 4-4-4',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  warning: 'M12 4 2 20h20zm0 6v4m0 3v.01',
};
type IconName = keyof typeof ICON_PATHS;

export const renderIcon = (name: IconName): TemplateResult =>
  html`<svg viewBox="0 0 24 24" aria-hidden="true"><path d=${ICON_PATHS[name]} /></svg>`;

export const renderIconButton = (name: IconName, label: string, onClick: (event: Event) => unknown): TemplateResult =>
  html`<button type="button" class="icon" aria-label=${label} title=${label} @click=${onClick}>${renderIcon(name)}</button>`;

export const renderError = (text: string | undefined, actionButton: unknown = nothing): unknown =>
  text ? html`<div class="notice bad" role="alert">${renderIcon('warning')}<span>${text}</span>${actionButton}</div>` : nothing;

export const getInputValue = (event: Event): string => (event.target as HTMLInputElement).value;

/** Creates a `submit` listener that passes the form's fields to `handler`. */
export const createSubmitHandler = (handler: (fields: FormData) => unknown) => (event: SubmitEvent): void => {
  event.preventDefault();
  handler(new FormData(event.target as HTMLFormElement));
};

export const controlStyles = [ThemedElement.styles, css`
  * { scrollbar-width: thin; }
  a { color: var(--accent); }
  .icon { display: inline-grid; place-content: center; flex: none; width: 30px; height: 30px; padding: 0; border: 0; background: none; color: var(--muted); }
  .icon:hover { color: var(--text); }
  .row { display: flex; align-items: center; gap: 8px; }
  .stack { display: grid; gap: 12px; grid-template-columns: minmax(0, 1fr); }
  .grow { flex: 1; min-width: 0; }
  .truncate { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
  .small { font-size: 0.86em; }
  .visually-hidden { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  .panel { border: 1px solid var(--line); border-radius: var(--radius); background: var(--surface); }
  .good { --tone: var(--good); } .warn { --tone: var(--warn); } .bad { --tone: var(--bad); } .open { --tone: var(--accent); } .plain { --tone: var(--muted); }
  .notice, .badge { background: color-mix(in srgb, var(--tone) 10%, var(--surface)); color: var(--tone); }
  .badge { flex: none; padding: 1px 8px; border-radius: 99px; font-size: 0.86em; font-weight: 600; }
  .notice { display: flex; align-items: center; gap: 8px; padding: 8px 12px; border-radius: 8px; overflow-wrap: anywhere; }
  .notice span { flex: 1; }
  .notice button { color: var(--text); }
  label { display: grid; gap: 4px; font-weight: 500; }
  .field { width: 100%; padding: 7px 10px; border: 1px solid var(--line); border-radius: 8px; background: var(--surface); font-weight: 400; }
  textarea.field { field-sizing: content; min-height: 60px; max-height: 40vh; resize: vertical; }
  ::placeholder { color: var(--muted); }
  pre, code { font: 0.9em / 1.55 ui-monospace, monospace; }
  pre { margin: 0; padding: 10px 12px; border-radius: 8px; background: var(--raised); white-space: pre-wrap; overflow-wrap: anywhere; }
  table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
  th, td { padding: 5px 10px; border-bottom: 1px solid var(--line); text-align: start; vertical-align: top; }
  th { color: var(--muted); font-size: 0.9em; font-weight: 500; }
  tbody tr:last-child > * { border: 0; }
  .scrollable { max-height: 320px; overflow: auto; }
  summary { display: flex; align-items: center; gap: 4px; list-style: none; cursor: pointer; }
  summary::-webkit-details-marker { display: none; }
  details[open] > summary > svg:first-child { rotate: 90deg; }
  .pulse { animation: pulse 1.4s infinite; }
  @keyframes pulse { 50% { color: var(--text); } }
  @media (pointer: coarse) { .icon { width: 38px; height: 38px; } .field, textarea { font-size: 16px; } }
`];
