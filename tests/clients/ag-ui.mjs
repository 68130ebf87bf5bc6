// The official AG-UI client. It validates each event's schema and the event order, and any warning fails the test.
import assert from 'node:assert/strict';
import { HttpAgent } from '@ag-ui/client';

console.warn = (...parts) => assert.fail(parts.join(' '));

export class AgUiClient extends HttpAgent {
  constructor(id) {
    super({ url: `${process.env.SHOP_URL}/api/ai/chat/ag-ui?agent=${id}`, headers: { authorization: 'Bearer acme-admin' } });
  }

  /** Returns the run's last event. */
  async sendAndRun(text, parameters = {}) {
    if (text) this.addMessage({ id: crypto.randomUUID(), role: 'user', content: text });
    let lastEvent;
    await this.runAgent(parameters, { onEvent: ({ event }) => void (lastEvent = event) });
    return lastEvent;
  }

  get messageKinds() {
    return this.messages.map(message => message.activityType ?? message.toolCalls?.[0].function.name ?? message.role);
  }
}
