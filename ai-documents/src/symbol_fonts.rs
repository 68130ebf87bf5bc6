//! Fonts whose codes are symbols. Decoded as ASCII, `5 μg` would be `5 mg`.

/// Each table starts at this code. In a table, `?` marks a code without a symbol.
const FIRST_CODE: u8 = 32;
const SYMBOL_TABLE: &str = concat!(
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_?αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼?",
    "????????????????????????????????€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…??↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇???∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈???∑???????????〉∫⌠?⌡??????????",
);
const DINGBATS_TABLE: &str = concat!(
    " ✁✂✃✄☎✆✇✈✉☛☞✌✍✎✏✐✑✒✓✔✕✖✗✘✙✚✛✜✝✞✟✠✡✢✣✤✥✦✧★✩✪✫✬✭✮✯✰✱✲✳✴✵✶✷✸✹✺✻✼✽✾✿❀❁❂❃❄❅❆❇❈❉❊❋●❍■❏❐❑❒▲▼◆❖◗❘❙❚❛❜❝❞?",
    "❨❩❪❫❬❭❮❯❰❱❲❳❴❵???????????????????❡❢❣❤❥❦❧♣♦♥♠①②③④⑤⑥⑦⑧⑨⑩❶❷❸❹❺❻❼❽❾❿➀➁➂➃➄➅➆➇➈➉➊➋➌➍➎➏➐➑➒➓➔→↔↕➘➙➚➛➜➝➞➟➠➡➢➣➤➥➦➧➨➩➪➫➬➭➮➯?➱➲➳➴➵➶➷➸➹➺➻➼➽➾?",
);

/// Returns the function that decodes the codes of `font_name`, if it is a symbol font.
pub(crate) fn find_decoder(font_name: &str) -> Option<fn(u8) -> char> {
    match font_name {
        "Symbol" => Some(|code| if code == b'?' { '?' } else { look_up_symbol(SYMBOL_TABLE, code) }),
        "ZapfDingbats" => Some(|code| look_up_symbol(DINGBATS_TABLE, code)),
        "Wingdings" => Some(|code| match code {
            0xA8 => '☐',
            0xFB => '✗',
            0xFC => '✓',
            0xFD => '☒',
            0xFE => '☑',
            _ => char::REPLACEMENT_CHARACTER,
        }),
        _ => None,
    }
}

fn look_up_symbol(table: &str, code: u8) -> char {
    let symbol = code.checked_sub(FIRST_CODE).and_then(|index| table.chars().nth(index.into()));
    symbol.filter(|&symbol| symbol != '?').unwrap_or(char::REPLACEMENT_CHARACTER)
}
