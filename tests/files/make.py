"""Writes the sample files with other programs' libraries. Each `NAME.txt` is the text that the files `NAME*` must give.

    pip install fpdf2 matplotlib msoffcrypto-tool odfpy openpyxl pillow pypdf python-docx reportlab xlsxwriter xlwt
"""

import datetime as dt
import io
import zipfile
import zlib
from pathlib import Path

import docx
import fpdf
import matplotlib
import openpyxl
import pypdf
import xlsxwriter
import xlwt
from msoffcrypto.format.ooxml import OOXMLFile
from odf import opendocument, table, text
from PIL import Image
from reportlab import platypus
from reportlab.lib import styles, utils
from reportlab.pdfgen import canvas

HERE = Path(__file__).parent
READABLE, REFUSED = HERE / "readable", HERE / "refused"
SHEETS: dict[str, list[list[object]]] = {
    "Orders": [
        ["Customer", "Total", "Placed", "Shipped", "At", "Paid"],
        ['Müller, "Ltd"', 0.1 + 0.2, dt.date(2030, 1, 31), dt.datetime(2030, 2, 1, 9, 30), dt.time(8, 15), True],
        [],
        ["東京 & Co", 1200, None, None, None, False],
    ],
    "Notes": [[None, "two\nlines"]],
}
FORMATS = {dt.date: "dd/mm/yyyy", dt.datetime: "dd/mm/yyyy hh:mm", dt.time: "hh:mm"}


def cells() -> list[tuple[str, int, int, object]]:
    rows = [(name, r, row) for name, rows in SHEETS.items() for r, row in enumerate(rows)]
    return [(name, r, c, value) for name, r, row in rows for c, value in enumerate(row) if value is not None]


def workbooks() -> None:
    book = openpyxl.Workbook()
    book.remove(book.active)
    old = xlwt.Workbook()
    mac = xlsxwriter.Workbook(READABLE / "book-1904.xlsx", {"date_1904": True})
    sheets = {name: (book.create_sheet(name), old.add_sheet(name), mac.add_worksheet(name)) for name in SHEETS}
    for name, r, c, value in cells():
        form = FORMATS.get(type(value), "General")
        sheets[name][0].cell(r + 1, c + 1, value)
        sheets[name][1].write(r, c, value, xlwt.easyxf(num_format_str=form))
        sheets[name][2].write(r, c, value, mac.add_format({"num_format": form}))
    book.save(READABLE / "book.xlsx")
    old.save(READABLE / "book.xls")
    mac.close()
    with open(READABLE / "book.xlsx", "rb") as plain, open(REFUSED / "password.xlsx", "wb") as locked:
        OOXMLFile(plain).encrypt("secret", locked)

    book = openpyxl.Workbook()
    book.active.append([2, 3, "=A1+B1", dt.timedelta(hours=30), dt.timedelta(seconds=83.456)])
    book.active["C1048576"] = "far"
    book.create_sheet("Workings").append(["kept"])
    book["Workings"].sheet_state = "hidden"
    book.save(READABLE / "odd.xlsx")
    openpyxl.Workbook().save(REFUSED / "empty.xlsx")

    book = openpyxl.Workbook()
    for n in range(3000):
        book.active.append([n, "x" * 30])
    book.create_sheet("Last").append(["still here"])
    book.save(HERE / "long.xlsx")

    old = xlwt.Workbook()
    sheet = old.add_sheet("Copies")
    for n in range(2200):
        sheet.write(n // 200, n % 200, "x" * 32000)
    old.save(REFUSED / "expands.xls")


def ods_cell(value: object) -> table.TableCell:
    if isinstance(value, bool):
        cell = table.TableCell(valuetype="boolean", booleanvalue=str(value).lower())
    elif isinstance(value, (int, float)):
        cell = table.TableCell(valuetype="float", value=value)
    elif isinstance(value, dt.date):
        cell = table.TableCell(valuetype="date", datevalue=value.isoformat())
    elif isinstance(value, dt.time):
        cell = table.TableCell(valuetype="time", timevalue=value.strftime("PT%HH%MM%SS"))
    else:
        cell = table.TableCell()
    for line in [] if value is None else str(value).split("\n"):
        cell.addElement(text.P(text=line))
    return cell


def ods(path: Path, sheets: dict[str, list[list[object]]], repeats: int = 1) -> None:
    document = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        sheet = table.Table(name=name)
        for values in rows:
            row = table.TableRow(numberrowsrepeated=repeats if values else 1_000_000)
            for cell in map(ods_cell, values):
                cell.setAttribute("numbercolumnsrepeated", repeats)
                row.addElement(cell)
            row.addElement(table.TableCell(numbercolumnsrepeated=16000))
            sheet.addElement(row)
        document.spreadsheet.addElement(sheet)
    document.save(str(path))


def letter() -> None:
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_heading("Returns & refunds", 1)
    paragraph = document.add_paragraph("Refunds take ")
    paragraph.add_run("five").bold = True
    paragraph.add_run(" days.\tCafé <closed>")
    document.add_paragraph("Keep the receipt", style="List Bullet")
    grid = document.add_table(2, 3)
    grid.cell(0, 0).merge(grid.cell(0, 1)).text = "Item"
    for (r, c), value in {(0, 2): "Price", (1, 0): "Mug", (1, 2): "8|50"}.items():
        grid.cell(r, c).text = value
    document.save(READABLE / "letter.docx")

    document = docx.Document()
    paragraph = document.add_paragraph("10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" at ")
    paragraph.add_run("$100").font.strike = True
    paragraph.add_run("$80, 5 ")
    for markup in [
        '<w:r %s><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>',
        '<w:r %s><w:fldChar><w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>',
        "<m:f %s><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>",
    ]:
        paragraph._p.append(docx.oxml.parse_xml(markup % docx.oxml.ns.nsdecls("w", "m")))
    document.save(READABLE / "marks.docx")

    source = zipfile.ZipFile(READABLE / "letter.docx")
    start = b'<w:document xmlns:w="w"><w:body>'
    for name, body in {"expands.docx": start + b" " * 40_000_000, "expands-deep.docx": start + b"<w:p>" * 100_000}.items():
        with zipfile.ZipFile(REFUSED / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("[Content_Types].xml", source.read("[Content_Types].xml"))
            archive.writestr("word/document.xml", body)
    whole = (REFUSED / "expands.docx").read_bytes()
    stated = (len(start) + 40_000_000).to_bytes(4, "little")
    (REFUSED / "damaged-size-understated.docx").write_bytes(whole.replace(stated, (1000).to_bytes(4, "little")))


def raw_pdf(name: str, *objects: bytes, pages: bytes = b"[3 0 R]") -> None:
    """The first object is the page, number 3."""
    body, offsets = b"%PDF-1.4\n", []
    for number, content in enumerate([b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count 1/Kids%b>>" % pages, *objects], 1):
        offsets.append(b"%010d 00000 n \n" % len(body))
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    count = len(offsets) + 1
    index = b"xref\n0 %d\n0000000000 65535 f \n%b" % (count, b"".join(offsets))
    (REFUSED / name).write_bytes(body + index + b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (count, len(body)))


def stream(keys: bytes, content: bytes) -> bytes:
    return b"<<%b/Length %d>>\nstream\n%b\nendstream" % (keys, len(content), content)


def packed_length(objects: bytes) -> None:
    """The length of the first stream is object 9, which is in the object stream."""
    body, entries = b"%PDF-1.5\n", b""
    for number, content in enumerate([b"<</Length 9 0 R>>\nstream\nx\nendstream", objects], 1):
        entries += b"\1%b\0" % len(body).to_bytes(4)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    index = stream(b"/Type/XRef/Size 10/W[1 4 1]/Index[1 2 9 1]/Root 1 0 R", entries + b"\2\0\0\0\2\0")
    (REFUSED / "expands-for-a-length.pdf").write_bytes(body + b"3 0 obj\n%b\nendobj\nstartxref\n%d\n%%%%EOF\n" % (index, len(body)))


def pdfs() -> None:
    style = styles.getSampleStyleSheet()
    story = [
        platypus.Paragraph("Invoice 1001", style["Title"]),
        platypus.Paragraph("Total for Café Müller: <b>87.50</b> €, due <i>now</i>.", style["Normal"]),
        platypus.Table([["Item", "Count", "Price"], ["Mug", "2", "8.50"]]),
        platypus.PageBreak(),
        platypus.Paragraph("Thank you.", style["Normal"]),
    ]
    platypus.SimpleDocTemplate(str(READABLE / "invoice.pdf")).build(story)
    for path, password in {READABLE / "invoice-no-copying.pdf": "", REFUSED / "password.pdf": "secret"}.items():
        writer = pypdf.PdfWriter(clone_from=READABLE / "invoice.pdf")
        writer.encrypt(password, "owner", algorithm="AES-256")
        writer.write(path)

    story = [
        platypus.Paragraph("Dose 5 μg ≤ 10<super>6</super> ✓", style["Normal"]),
        platypus.Table([["Item", "Debit", "Credit"], ["Rent", "500", ""], ["Pay", "", "500"]], colWidths=60),
    ]
    platypus.SimpleDocTemplate(str(READABLE / "dose.pdf")).build(story)

    embedded = fpdf.FPDF()
    embedded.add_font("Sans", fname=Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf")
    embedded.add_page()
    embedded.set_font("Sans")
    embedded.multi_cell(60, text="Привет, world: a justified line that wraps once.", align="J")
    embedded.output(str(READABLE / "embedded-font.pdf"))

    page = canvas.Canvas(str(READABLE / "form.pdf"))
    page.beginForm("letterhead")
    page.drawString(50, 800, "Letterhead")
    page.endForm()
    page.doForm("letterhead")
    page.acroForm.textfield(name="Company", value="Acme")
    page.showPage()
    scan = utils.ImageReader(Image.new("L", (40, 40), 200))
    page.drawImage(scan, 0, 0)
    page.save()
    page = canvas.Canvas(str(REFUSED / "scanned.pdf"))
    page.drawImage(scan, 0, 0)
    page.save()

    draws = b"<</Type/Page/Parent 3 0 R/Contents 4 0 R/Resources<</XObject<</F 4 0 R>>>>>>"
    raw_pdf("expands-draws-itself.pdf", draws, stream(b"/Subtype/Form", b"/F Do /F Do"))
    twice = zlib.compress(zlib.compress(b" " * 500_000_000))
    raw_pdf("expands.pdf", draws, stream(b"/Filter[/FlateDecode/FlateDecode]", twice))
    raw_pdf("expands-objects.pdf", draws, stream(b"/Type/ObjStm/N 1/First 4/Filter/FlateDecode", zlib.compress(b"9 0 [" + b"0 " * 4_000_000 + b"]")))
    index = b"".join(b"%d 0 " % number for number in range(9, 3000))
    overlapping = zlib.compress(index + b"[" + b"0 " * 50_000 + b"]")
    keys = b"/Type/ObjStm/N 2991/First %d/Filter/FlateDecode" % len(index)
    raw_pdf("expands-overlapping.pdf", draws, stream(keys, overlapping))
    packed_length(stream(keys, overlapping))
    raw_pdf("damaged-pages-in-a-loop.pdf", draws, pages=b"[2 0 R]")


READABLE.mkdir(exist_ok=True)
REFUSED.mkdir(exist_ok=True)
workbooks()
ods(READABLE / "book.ods", SHEETS)
ods(HERE / "repeated.ods", {"Endless": [["x"]], "Last": [[]]}, repeats=1_000_000)
letter()
pdfs()
picture = io.BytesIO()
Image.new("RGB", (2, 2), "red").save(picture, "PNG")
(HERE / "dot.png").write_bytes(picture.getvalue())
