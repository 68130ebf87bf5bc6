// The lazily loaded module with every view.
import './actions/inbox';
import './chat/chat-view';
import './launcher/dock';
import './launcher/page';
import './settings/settings-view';

export { startConversation } from './chat/tabs';
