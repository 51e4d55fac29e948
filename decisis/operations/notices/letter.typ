// The layout of a notice. Every text arrives as JSON data, so none is ever read as markup.
#let notices = json(bytes(sys.inputs.notices))
#let ink = rgb("#17365d")
#let rule = 0.5pt + luma(170)

#let (year, month, day) = notices.first().date.split("-").map(int)
#set document(
  title: notices.map(notice => notice.title).join("; "),
  author: notices.first().frame.letterhead.at(0, default: ""),
  date: datetime(year: year, month: month, day: day),
)
#set text(font: "Libertinus Serif", size: 12pt, lang: notices.first().language, hyphenate: false, ligatures: false)
#set par(leading: 0.6em, spacing: 0.9em)
#set list(indent: 0.6em, spacing: 0.7em)
#show heading: set text(fill: ink)
#show heading.where(level: 1): set text(size: 19pt)
#show heading.where(level: 1): set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 2): set text(size: 14pt)
#show heading.where(level: 2): set block(above: 1.4em, below: 0.7em)

// A long id has no space at which a line could break.
#show regex("[^\s]{40,}"): long => long.text.clusters().join(box())

#let lines(texts) = if texts.len() > 0 { par(texts.join(linebreak())) }

#let figures(entries) = {
  let (head, ..rows) = entries
  let count = head.cells.len()
  set text(size: 11pt, number-width: "tabular")
  block(breakable: rows.len() > 24, table(
    columns: (1fr, ..(count - 1) * (if count > 2 { 1.25in } else { 1.5in },)),
    align: (column, _) => horizon + if column == 0 { left } else { right },
    inset: (x: 6pt, y: 4.5pt),
    stroke: (_, _) => (bottom: rule),
    fill: (_, row) => if row == 0 { luma(228) } else if rows.at(row - 1).style == "total" { luma(244) },
    table.header(..head.cells.map(strong)),
    ..rows.map(row => if row.style == "total" { row.cells.map(strong) } else { row.cells }).flatten(),
  ))
}

#for (number, notice) in notices.enumerate() {
  let last = label("last-" + str(number))
  let footer = context {
    set text(size: 10pt)
    notice.frame.footer.join(" ")
    h(1fr)
    [#counter(page).display() / #counter(page).at(last).first()]
  }
  page(paper: "us-letter", margin: (x: 1in, top: 0.8in, bottom: 0.95in), footer: footer, {
    counter(page).update(1)
    block(width: 100%, stroke: (bottom: 1.5pt + ink), inset: (bottom: 9pt), below: 1.5em, {
      set par(spacing: 0.65em, leading: 0.5em)
      for agency in notice.frame.letterhead.slice(0, 1) { par(text(size: 17pt, weight: "bold", fill: ink, agency)) }
      set text(size: 11pt)
      lines(notice.frame.letterhead.slice(1))
    })
    grid(
      columns: (1fr, 1fr), gutter: 1em, align: (left, right),
      lines(notice.frame.addressee), lines(notice.frame.reference),
    )
    heading(level: 1, notice.title)
    for section in notice.sections {
      if section.heading != "" { heading(level: 2, section.heading) }
      for (place, part) in section.blocks.enumerate() {
        let texts = part.entries.map(entry => entry.cells.first())
        let next = section.blocks.at(place + 1, default: (kind: none)).kind
        if part.kind == "table" {
          figures(part.entries)
        } else if part.kind == "list" {
          list(..texts)
        } else if part.kind == "key" {
          block(
            width: 100%, inset: 10pt, fill: rgb("#eaf0f7"), stroke: (left: 3pt + ink), breakable: false,
            for each in texts { par(strong(each)) },
          )
        } else {
          block(sticky: next in ("table", "list"), par(texts.first()))
        }
      }
    }
    [#metadata(none)#last]
  })
}
