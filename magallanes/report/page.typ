// The report on paper. `pdf.py` makes the data. Its strings are only ever printed, never evaluated.
#let report = json(bytes(sys.inputs.report))

#let (ink, faint, rule, accent) = (rgb("1f2429"), rgb("5d6670"), rgb("c9c6bd"), rgb("14608a"))
#let (tint, warning, wash) = (rgb("f1f0eb"), rgb("9c3b0a"), rgb("fdeedd"))
// The first is built in. Typst finds other fonts by itself, but may take a decorative or a monospaced one.
#let serif = (
  "Libertinus Serif", "Noto Serif", "Noto Naskh Arabic", "Geeza Pro", "Noto Serif Hebrew", "Noto Serif Devanagari",
  "Noto Serif Bengali", "Noto Serif Tamil", "Noto Serif Thai", "Noto Serif CJK SC", "Noto Sans CJK SC", "DejaVu Sans",
)

#set document(title: report.title.text, keywords: report.keyword, date: auto)
#set page(
  width: report.page.short * 1pt, height: report.page.long * 1pt, margin: report.page.margin * 1pt,
  footer: context align(center, text(9pt, faint, counter(page).display())),
)
#set text(11pt, ink, font: serif, lang: report.language, dir: ltr, hyphenate: false, top-edge: .8em, bottom-edge: -.2em)
#set par(leading: .35em, spacing: .9em)
#set list(indent: .5em, spacing: .6em, marker: ([•], [–]))
#set enum(indent: .5em, spacing: .6em)
#set highlight(top-edge: .85em, bottom-edge: -.25em)
#set footnote.entry(separator: line(length: 25%, stroke: .5pt + rule), indent: 0pt, gap: .45em, clearance: 1.2em)
#set super(typographic: false, size: .68em, baseline: -.36em)
#show footnote.entry: set text(8.5pt)
#show footnote.entry: set par(leading: .22em, spacing: .3em)
#show footnote.entry: it => grid(
  columns: (1.9em, 1fr), link(it.note.location(), text(accent, numbering(it.note.numbering, 1))), it.note.body,
)
#show title: set text(22pt)
#show heading: set block(above: 1.5em, below: .65em)
#show heading.where(level: 1): set text(14pt, accent)
#show heading.where(level: 2): set text(11.5pt)
#show raw: set text(font: ("DejaVu Sans Mono", ..serif))

// A word that is longer than a line may be broken anywhere.
#let breakable(letters, body) = {
  show regex("[\p{Latin}\p{Cyrillic}\p{Greek}!-~]{" + str(letters + 1) + ",}"): it => it.text.clusters().join(box())
  body
}

#let in-language(item, body) = {
  set text(lang: item.language) if item.language != none and report.language not in ("ja", "ko")
  body
}

#let scripted(item, body) = text(dir: if item.rtl { rtl } else { ltr }, in-language(item, breakable(40, body)))

// A sentence that runs against its paragraph is isolated, so that its figures and its full stop stay with it.
#let isolated(item, within-rtl, body) = if item.rtl == within-rtl { body } else {
  (if item.rtl { "\u{2067}" } else { "\u{2066}" }) + body + "\u{2069}"
}

#let plain(line) = scripted(line, block(width: 100%, par(line.text)))
#let words(pieces) = pieces.map(((piece, is-code)) => if is-code { raw(piece) } else { [#piece] }).join()

#let note(number) = {
  let cited = report.notes.at(number - 1)
  let source = if cited.url == "" { cited.source } else { link(cited.url, text(accent, cited.source)) }
  let quoted = scripted(cited, "“" + words(cited.words) + "”")
  set text(ink, dir: ltr, weight: "regular", style: "normal")
  text(faint, breakable(40, [#source#cited.particulars: ]))
  if cited.rtl { scripted(cited, block(width: 100%, quoted)) } else { quoted }
}

// `first` says whether this is a note's first mark. A later one only points to it.
#let mark((number, first)) = {
  let name = label("note-" + str(number))
  if first [#footnote(numbering: _ => str(number), note(number))#name] else { link(name, super(str(number))) }
}

#let sentence(said, within-rtl) = {
  let body = in-language(said, isolated(said, within-rtl, words(said.words) + said.mark))
  if said.strong { body = strong(body) }
  if said.kind == none { highlight(fill: wash, body) } else if said.mark != "" { highlight(fill: tint, body) } else { body }
  if within-rtl { sym.rlm } // or a closing figure, its full stop and the note's number would run together as one figure
  if said.notes != () { sym.wj + text(accent, said.notes.map(mark).join(super(",") + sym.wj)) }
  for flag in said.warnings { " " + text(.85em, warning, weight: "bold", isolated((rtl: false), within-rtl, "(" + flag + ")")) }
}

#let prose(item, within) = item.sentences.map(said => sentence(said, within.rtl)).join(" ")
#let paragraph(item) = scripted(item, block(width: 100%, par(prose(item, item))))

#let listing(it) = scripted(it, block(width: 100%, {
  let items = it.items.map(item => prose(item, it) + item.lists.map(inner => block(above: .6em, listing(inner))).join())
  if it.start == none { list(..items) } else { enum(start: it.start, numbering: if it.rtl { ".1" } else { "1." }, ..items) }
}))

// A table's notes hang from its end. From its cells, Typst would set many of them pages before their rows.
#let tabular(it) = {
  let pointing(said) = said + (notes: said.notes.map(((number, _)) => (number, false)))
  let cells(row) = it.columns.enumerate().map(((at, column)) => if at < row.len() {
    breakable(column.letters, prose((sentences: row.at(at).sentences.map(pointing)), it))
  })
  let notes = it.rows.flatten().map(cell => cell.sentences.map(said => said.notes)).flatten().chunks(2)
  scripted(it, block(width: 100%, above: 1.2em, below: 0pt, text(it.size * 1pt, table(
    columns: it.columns.map(column => column.width * 1pt),
    align: it.columns.map(column => if column.has_figures { end } else { start }),
    inset: (x: .45em, y: .45em),
    stroke: (_, y) => (bottom: if y == 0 { .8pt + ink } else { .4pt + rule }),
    fill: (_, y) => if y == 0 { tint },
    table.header(..cells(it.rows.first()).map(cell => strong([#cell]))),
    ..it.rows.slice(1).map(cells).flatten(),
  ))))
  block(above: 0pt, below: 1.2em, place(hide(notes.filter(((_, first)) => first).map(mark).join())))
}

#let remark(body) = text(9.5pt, faint, body)

#let code(it) = {
  block(width: 100%, fill: tint, inset: .7em, below: .5em, breakable(80, raw(it.code, block: true)))
  remark(paragraph(it.caption))
}

#let shown(it) = {
  if it.type == "paragraph" { paragraph(it) }
  else if it.type == "heading" { scripted(it, heading(level: 2, prose(it, it))) }
  else if it.type == "code" { code(it) }
  else if it.type == "list" { listing(it) }
  else { tabular(it) }
}

#show heading: it => block(width: 100%, sticky: true, it.body)

#scripted(report.title, block(width: 100%, title(report.title.text)))
#remark(plain(report.credits))
#line(length: 100%, stroke: .6pt + rule)

#for part in report.parts {
  let body = {
    if part.title.text != "" { scripted(part.title, heading(part.title.text)) }
    part.blocks.map(shown).join()
    part.remarks.map(line => remark(plain(line))).join()
  }
  if part.landscape { page(flipped: true, body) } else { body }
}

#block(above: 2em, sticky: true, line(length: 100%, stroke: .6pt + rule))
#set text(10pt)
#show heading.where(level: 1): set text(11.5pt, ink)
#for ending in report.closing {
  if ending.lines == () { par(strong(ending.title + ": ") + ending.otherwise) }
  else { heading(ending.title) + list(..ending.lines.map(line => in-language(line, breakable(40, line.text)))) }
}
