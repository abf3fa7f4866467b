"""The published templates in sncosmo's registry, which has no public function to list them."""

import re

V19_TYPE_II = (
    "asassn14jb asassn15oz 1987a 1999em 2004et 2007od 2008bj 2008in 2009n 2009bw 2009dd "
    "2009ib 2009kr 2012a 2012aw 2013ab 2013am 2013by 2013ej 2013fs 2014g 2016x 2016bkv"
)

# The names within each family, by snsieve type. Templates of an unspecific type II are listed
# under both II-P and II-L; types Ib, Ic, Ic-BL and IIb are all Ibc.
FAMILY_MEMBERS = {
    "nugent": {
        "Ia": "sn1a sn91t sn1superc",
        "91bg": "sn91bg",
        "Ibc": "sn1bc hyper",
        "II-P": "sn2p",
        "II-L": "sn2l",
        "IIn": "sn2n",
    },
    "s11": {
        "II-P": "2004hx 2005lc 2005gi 2006jl",
        "II-L": "2004hx",
        "Ibc": "2005hl 2005hm 2006fo 2006jo",
    },
    "snana": {
        "Ibc": (
            "2004fe 2004gq sdss004012 2006fo sdss014475 2006lc 04d1la 04d4jv 2004gv 2006ep 2007y "
            "2004ib 2005hm 2006jo 2007nc"
        ),
        "II-P": (
            "2007ms 2004hx 2005gi 2006gq 2006kn 2006jl 2006iw 2006kv 2006ns 2007iz 2007nr 2007kw "
            "2007ky 2007lj 2007lb 2007ll 2007nw 2007ld 2007md 2007lz 2007lx 2007og 2007ny 2007nv "
            "2007pg"
        ),
        "II-L": "2007ms",
        "IIn": "2006ez 2006ix",
    },
    "v19": {
        "II-P": V19_TYPE_II,
        "II-L": V19_TYPE_II,
        "Ibc": (
            "1993j 1994i 1998bw 1999dn 2002ap 2004aw 2004fe 2004gq 2004gt 2004gv 2005bf 2005hg "
            "2006t 2006aj 2006ep 2007y 2007gr 2007ru 2007uy 2008d 2008aq 2008ax 2008bo 2009bb "
            "2009iz 2009jf 2011bm 2011dh 2011ei 2011fu 2011hs 2012ap 2012au 2013df 2013ge 2016gkg "
            "iptf13bvn"
        ),
        "IIn": "2006aa 2007pk 2008fq 2009ip 2010al 2011ht",
    },
}


def list_published_templates() -> dict[str, list[str]]:
    """Return sncosmo's source names by snsieve type.

    Each V19 template appears twice: corrected for host dust (suffix `-corr`), and uncorrected.
    """
    names_by_type: dict[str, list[str]] = {}
    for family, members_by_type in FAMILY_MEMBERS.items():
        suffixes = ("-corr", "") if family == "v19" else ("",)
        for type_name, members in members_by_type.items():
            names_by_type.setdefault(type_name, []).extend(
                f"{family}-{member}{suffix}" for member in members.split() for suffix in suffixes
            )
    return names_by_type


def get_v19_path(name: str) -> str:
    """Return the file in sncosmo's cache of its V19 source `name`, such as "v19-2009n-corr"."""
    _, supernova, *suffix = name.split("-")
    prefixes = {r"^(?=\d)": "SN", "^asassn": "ASASSN", "^iptf": "iPTF"}
    supernova = re.sub(r"(?<=\d)[a-z]$", lambda letter: letter[0].upper(), supernova)
    for pattern, prefix in prefixes.items():
        supernova = re.sub(pattern, prefix, supernova)
    return f"models/vincenzi/V19_{supernova}_{'' if suffix else 'no'}HostExtCorr.SED"
