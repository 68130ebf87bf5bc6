import { type TemplateResult, css, html, nothing } from 'lit';
import { customElement, property } from 'lit/decorators.js';
import { guard } from 'lit/directives/guard.js';
import { settings } from '../core/api';
import { ThemedElement } from '../core/element';
import type { Card } from '../core/types';
import { controlStyles } from '../shared/controls';
import { strings } from '../shared/strings';
import { humanizeName, isObject, renderData, renderValue } from '../shared/values';
import { cardRegistry, cardTagNames } from './registry';

function parseHttpUrl(input: unknown): URL | undefined {
  const url = typeof input === 'string' && URL.canParse(input, location.href) ? new URL(input, location.href) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

const hideElement = ({ target }: Event): unknown => ((target as HTMLElement).hidden = true);

function renderRecord({ title, status, fields, image, link }: Record<string, unknown>): TemplateResult {
  const imageUrl = parseHttpUrl(image);
  const linkUrl = parseHttpUrl(link);
  const isImageAllowed = imageUrl && [location.origin, ...settings.imageOrigins].includes(imageUrl.origin);
  const validFields = (Array.isArray(fields) ? fields : []).filter(isObject);
  return html`
    <div class="panel record">
      ${isImageAllowed ? html`<img src=${imageUrl.href} alt="" loading="lazy" referrerpolicy="no-referrer" @error=${hideElement}>` : nothing}
      <div class="grow">
        <div class="row">
          <b>${renderValue(title)}</b>${status ? html`<span class="badge plain">${renderValue(status)}</span>` : nothing}
          <span class="grow"></span>
          ${linkUrl ? html`<a href=${linkUrl.href} target="_blank" rel="noopener noreferrer">${strings.openRecord}</a>` : nothing}
        </div>
        <dl>${validFields.map(field => html`<dt class="muted">${renderValue(field.label)}</dt><dd>${renderValue(field.value)}</dd>`)}</dl>
      </div>
    </div>`;
}

/** A tool's card, rendered by the host's element, as a record, or as generic data. */
@customElement('ai-card')
export class ToolCard extends ThemedElement {
  @property({ attribute: false }) card!: Card;
  protected cardRegistry = cardRegistry.bindHost(this);

  override render(): unknown {
    const { componentId, payload } = this.card;
    const tagName = cardTagNames.get(componentId);
    if (tagName) return guard([tagName, JSON.stringify(payload)], () => Object.assign(document.createElement(tagName), { payload }));
    if (componentId === 'record' && isObject(payload)) return renderRecord(payload);
    return html`<div class="panel stack other"><b>${humanizeName(componentId)}</b>${renderData(payload)}</div>`;
  }

  static override styles = [controlStyles, css`
    .panel { padding: 12px 14px; }
    .record { display: flex; gap: 12px; overflow-wrap: anywhere; }
    .other { gap: 6px; }
    .other .panel { padding: 0; }
    b { font-weight: 600; }
    img { width: 56px; height: 56px; border-radius: 8px; object-fit: cover; }
    dl { display: grid; grid-template-columns: auto 1fr; gap: 0 16px; margin: 2px 0 0; }
    dd { margin: 0; }
  `];
}
