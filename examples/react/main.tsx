// The shop's order agent through the stock `useChat`. With the shop running: `npm ci && npm start`.
import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, type UIMessage, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import type { Action, Agents, Data, Metadata } from './assistant';

type Message = UIMessage<Metadata, Data, Agents['orders.support']['tools']>;

const transport = new DefaultChatTransport<Message>({ api: '/api/ai/chat?agent=orders.support', headers: { authorization: 'Bearer acme-admin' } });

function Approval({ action, decide }: { action: Action; decide: (approved: boolean) => unknown }): ReactNode {
  return (
    <fieldset disabled={action.status !== 'pending'}>
      <legend>{action.preview.summary} ({action.status})</legend>
      {action.preview.records.flatMap(({ entity, id, changes }) => changes.map(({ field, before, after }) => (
        <p key={`${entity} ${id} ${field}`}>{entity} {id}, {field}: {JSON.stringify(before)} → {JSON.stringify(after)}</p>
      )))}
      <button onClick={() => decide(true)}>Confirm</button> <button onClick={() => decide(false)}>Cancel</button>
    </fieldset>
  );
}

function Chat(): ReactNode {
  const { messages, sendMessage, addToolApprovalResponse, error } = useChat<Message>({
    transport,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  return (
    <main>
      {messages.flatMap(message => message.parts.map((part, index) => {
        const key = `${message.id} ${index}`;
        if (part.type === 'text') return <p key={key}><b>{message.role}:</b> {part.text}</p>;
        if (part.type === 'tool-orders.get_order' && part.state === 'output-available') {
          return <p key={key}>Order {part.output.id}: {part.output.totalCents - part.output.refundedCents} cents left</p>;
        }
        if (part.type !== 'data-aiui' || part.data.componentId !== 'approval') return null;
        const action = part.data.payload;
        return <Approval key={key} action={action} decide={approved => addToolApprovalResponse({ id: action.id, approved })} />;
      }))}
      {error && <p role="alert">{error.message}</p>}
      <form action={form => void sendMessage({ text: String(form.get('text')) })}>
        <input name="text" aria-label="Message" placeholder="Refund 500 cents of order 1001" required /> <button>Send</button>
      </form>
    </main>
  );
}

createRoot(document.body.appendChild(document.createElement('div'))).render(<Chat />);
