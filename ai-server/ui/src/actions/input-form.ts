// A form for a tool's input. Strings are edited as text and other values as JSON. The server validates the result.
import { type TemplateResult, html } from 'lit';
import { parseJsonLossless } from '../core/api';
import { formatString, strings } from '../shared/strings';
import { humanizeName } from '../shared/values';

type Input = Record<string, unknown>;

const isText = (value: unknown): value is string | null => typeof value === 'string' || value === null;
const formatValue = (value: unknown): string => (isText(value) ? (value ?? '') : JSON.stringify(value));

export function renderInputFields(input: Input): TemplateResult[] {
  return Object.entries(input).map(([name, value]) => {
    const text = formatValue(value);
    const field = /[\r\n]/.test(text) || text.length > 60
      ? html`<textarea class="field" name=${name} .defaultValue=${text}></textarea>`
      : html`<input class="field" name=${name} value=${text} autocomplete="off">`;
    return html`<label>${humanizeName(name)}${field}</label>`;
  });
}

export function parseInputForm(input: Input, fields: FormData): Input {
  const parseField = (name: string, value: unknown): unknown => {
    const text = String(fields.get(name));
    // Browsers normalize line endings, even in an unedited field.
    if (text.replace(/\r\n?/g, '\n') === formatValue(value).replace(/\r\n?/g, '\n')) return value;
    if (typeof value === 'string') return text;
    try {
      return parseJsonLossless(text);
    } catch {
      if (value === null) return text;
      throw new Error(formatString(strings.notJson, humanizeName(name)));
    }
  };
  return Object.fromEntries(Object.entries(input).map(([name, value]) => [name, parseField(name, value)]));
}
