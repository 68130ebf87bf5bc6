// The shop's own cards, as plain custom elements.
import { registerCard } from '/ai/ai.js';

/** @typedef {{ id: number, status: string, totalCents: number, refundedCents: number }} Order */
/** @typedef {{ id: number, name: string, priceCents: number }} Product */

/** @param {number} cents */
export const formatDollars = cents => (cents / 100).toLocaleString('en', { style: 'currency', currency: 'USD' });

const styles = new CSSStyleSheet();
styles.replaceSync(`
  :host { display: grid; grid-template-columns: 1fr auto; padding: 10px 14px; border: 1px solid var(--line); border-radius: 12px; }
  :nth-child(even) { text-align: right; }
  :nth-child(-n + 2) { font-weight: 600; }
  :nth-child(n + 3) { color: var(--muted); }`);

/**
 * @template Payload
 * @param {string} componentId
 * @param {(payload: Payload) => string[]} getTexts Returns a name and an amount, and a note under each.
 */
function defineCard(componentId, getTexts) {
  customElements.define(`shop-${componentId}`, class extends HTMLElement {
    /** @param {Payload} payload */
    set payload(payload) {
      const root = this.shadowRoot ?? this.attachShadow({ mode: 'open' });
      root.adoptedStyleSheets = [styles];
      root.replaceChildren(...getTexts(payload).map(textContent => Object.assign(document.createElement('span'), { textContent })));
    }
  });
  registerCard(componentId, `shop-${componentId}`);
}

defineCard('order', (/** @type {Order} */ { id, status, totalCents, refundedCents }) =>
  [`Order ${id}`, formatDollars(totalCents), status, `${formatDollars(refundedCents)} refunded`]);
defineCard('product', (/** @type {Product} */ { id, name, priceCents }) => [name, formatDollars(priceCents), `Product ${id}`]);
