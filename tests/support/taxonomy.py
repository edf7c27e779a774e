"""A small taxonomy with NCBI's ids, and a writer of taxdumps."""

# id: parent, rank, scientific name
TAXA = {
    1: (1, "no rank", "root"),
    131567: (1, "no rank", "cellular organisms"),
    2: (131567, "domain", "Bacteria"),
    1386: (2, "genus", "Bacillus"),
    1423: (1386, "species", "Bacillus subtilis"),
    562: (2, "species", "Escherichia coli"),
    83333: (562, "strain", "Escherichia coli K-12"),
    2759: (131567, "domain", "Eukaryota"),
    50557: (2759, "class", "Insecta"),
    55087: (50557, "genus", "Bacillus"),
    7227: (50557, "species", "Drosophila melanogaster"),
    40674: (2759, "class", "Mammalia"),
    9606: (40674, "species", "Homo sapiens"),
    10090: (40674, "species", "Mus musculus"),
    10239: (1, "acellular root", "Viruses"),
}
COMMON = {9606: "human", 10090: "house mouse"}
MERGED = {469598: 562}


def write_taxdump(folder, taxa=TAXA, common=COMMON, merged=MERGED):
    def write(name, rows):
        (folder / name).write_text("".join("\t|\t".join(map(str, r)) + "\t|\n" for r in rows))

    folder.mkdir(exist_ok=True)
    write("nodes.dmp", [(i, parent, rank, "", 0, 1) for i, (parent, rank, _) in taxa.items()])
    names = [(i, name, "", "scientific name") for i, (_, _, name) in taxa.items()]
    names += [(i, name, "", "genbank common name") for i, name in common.items()]
    write("names.dmp", [*names, (1, "all", "", "synonym")])
    write("merged.dmp", merged.items())
    return folder


def ancestry(taxon, taxa=TAXA):
    line = [taxon]
    while taxa[line[-1]][0] != line[-1]:
        line.append(taxa[line[-1]][0])
    return line
