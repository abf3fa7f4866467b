"""The columns of every table that snsieve reads, and their spellings."""

from typing import NamedTuple

from snsieve.io.formats import PHOTOMETRY_FORMATS
from snsieve.io.tables.schema import Column, Schema, normalise_name


def define_column(name: str, aliases: str = "", **options: str | bool) -> Column:
    """Return the `Column` of `name` and `options`, with `aliases` separated by spaces."""
    return Column(name, tuple(aliases.split()), **options)  # type: ignore[arg-type]


ID = define_column(
    "id",
    "snid objid objectid diaobjectid id oid cid object name objectname objname target targetname "
    "targetid transient transientid transientname snname ztfid ztfname locusid",
    is_text=True,
)
TIME = define_column(
    "mjd",
    "mjd jd mjdobs obsmjd jdobs obsjd mjdutc jdutc observationstartmjd hjd bjd hmjd time date "
    "obsdate dateobs datetime obstime timestamp utc utdate dateutc",
)
BAND = define_column("band", "band filter flt bandpass passband filtername bandname", is_text=True)
MWEBV = define_column("mwebv", "mwebv ebvmw mwebmv galebv ebvgal galacticebv ebv ebmv")

OBJECT_COLUMNS = (
    ID,
    define_column(
        "z",
        "zhel zhelio zheliocentric redshifthelio heliocentricredshift redshift z zfinal hostz "
        "zhost hostredshift",
    ),
    define_column("zerr", "zerr redshifterr", error_of="z"),
    define_column(
        "z_spec",
        "zspec specz hostgalspecz hostgalzspec hostspecz hostzspec spectroscopicredshift",
        superseded_by="z",
    ),
    define_column("z_spec_err", error_of="z_spec"),
    define_column(
        "z_phot",
        "zphot photoz photz hostgalphotoz hostgalzphot hostphotoz hostzphot photometricredshift",
        superseded_by="z",
    ),
    define_column("z_phot_err", error_of="z_phot"),
    define_column("z_cmb", "zcmb redshiftcmb redshiftfinal"),
    define_column("z_cmb_err", error_of="z_cmb"),
    define_column("z_hd", "zhd"),
    define_column("z_hd_err", error_of="z_hd"),
    MWEBV,
    define_column("mw_corrected", "mwcorrected mwebvapplyflag dereddened", is_text=True),
    define_column("ra", "ra radeg raj2000 rightascension coordra ramean meanra rahms"),
    define_column(
        "dec", "dec decl decdeg dej2000 decj2000 declination coorddec decmean meandec decdms dedeg"
    ),
    define_column("vpec", "vpec peculiarvelocity"),
    define_column("vpec_err", error_of="vpec"),
    define_column("host_logmass", "hostlogmass hostgallogmass logmass loghostmass hostmass"),
    define_column("host_logmass_err", error_of="host_logmass"),
    define_column("host_sep", "hostsep hostgalsnsep hostseparation hostoffset"),
    define_column("idsurvey", "idsurvey"),
    define_column("type", "type class label", is_text=True),
)
POINT_COLUMNS = (
    TIME,
    define_column("timesys", "timesys", is_text=True),
    BAND,
    define_column("fluxcal", "fluxcal"),
    define_column("fluxcalerr", "fluxcalerr", error_of="fluxcal"),
    define_column("flux", "flux f"),
    define_column("fluxerr", "fluxerr fluxerror", error_of="flux"),
    define_column("zp", "zp zpt zeropoint zeropt"),
    define_column("mag", "mag magnitude magpsf magab abmag"),
    define_column("magerr", "magerr magerror sigmapsf magerrab magerrvega", error_of="mag"),
    define_column("limit", "limitingmag maglim limmag diffmaglim limit limitingmagnitude"),
    define_column("nondetection", "nondet nondetection upperlimit isupperlimit", is_text=True),
    define_column("negative", is_text=True),
    define_column("isdiffpos", "isdiffpos", is_text=True),
    define_column("zpsys", "zpsys magsys zpmagsys system magsystem magnitudesystem", is_text=True),
    define_column("photflag", "photflag"),
    define_column("reference", "rfid fcqfid", is_text=True),  # the subtracted image
    define_column("quality_flag", is_text=True),
)
BANDPASS_COLUMNS = (
    define_column("wave", "wave wavelength"),
    define_column("trans", "trans transmission"),
)
PROBABILITY = define_column("p", "p pz pdf probability")

OBJECTS = Schema("a table of objects", OBJECT_COLUMNS, ("id",))
PHOTOMETRY = Schema(
    "photometry", (ID, *POINT_COLUMNS, *OBJECT_COLUMNS[1:]), ("band",), PHOTOMETRY_FORMATS
)
BANDPASSES = Schema("a table of bandpasses", (BAND, *BANDPASS_COLUMNS), ("band", "wave", "trans"))
PHOTOZ = Schema("a table of P(z)", (ID, define_column("z", "z redshift"), PROBABILITY), ("z", "p"))
# Finds the header of an uploaded file, whose role is not yet known.
ANY_UPLOAD = Schema(
    "photometry, objects, bandpasses or P(z)",
    (*PHOTOMETRY.columns, *BANDPASS_COLUMNS, PROBABILITY),
    formats=PHOTOMETRY_FORMATS,
)
_VISIT_COLUMNS = (define_column("field", "field", is_text=True), TIME, BAND)
_CADENCE_COLUMNS = (
    define_column("depth", "depth fivesigmadepth m5"),
    define_column("fluxerr_zp275", "fluxerrzp275"),
    define_column("skynoise", "skynoise"),
    define_column("zp", "zp"),
    define_column("zero_point", "zeropoint"),
    define_column("seeing", "seeing seeingfwhmeff"),
)
CADENCE = Schema("a cadence", (*_VISIT_COLUMNS, *_CADENCE_COLUMNS, MWEBV), ("mjd", "band"))
_SIMLIB_COLUMNS = [define_column(name, name) for name in ("gain", "sky", "psf", "zp", "pixel")]
_SIMLIB_COLUMNS += [define_column("read_noise", "readnoise")]
SIMLIB = Schema("a SIMLIB", (*_VISIT_COLUMNS, *_SIMLIB_COLUMNS, MWEBV))


class FitColumn(NamedTuple):
    """One column of a table of fits.

    Attributes
    ----------
    name : str
        Its name in memory, and in the tables of `snsieve fit`.
    snana_name : str
        Its name in a FITRES file.
    unit : str
        Empty for a pure number or a label.
    aliases : str or None
        Its other spellings in a file, those of JLA and SALT2mu, as `define_column` takes them.
        None for a column that no result depends on, which is recognised by `snana_name` alone.
    """

    name: str
    snana_name: str
    unit: str = ""
    aliases: str | None = ""


X0_UNIT = "SALT amplitude"  # sncosmo's in memory, and SNANA's in a FITRES file
FIT_COLUMNS = (
    FitColumn("id", "CID", aliases="ccid id name snid"),
    FitColumn("z_hd", "zHD"),
    FitColumn("z_cmb", "zCMB"),
    FitColumn("z_hel", "zHEL", aliases="zhelio"),
    FitColumn("z", "z", aliases="redshift"),  # of no stated frame
    FitColumn("dec", "DEC", "deg", "decl"),
    FitColumn("c", "c", "mag", "color colour"),
    FitColumn("mb", "mB", "mag"),
    FitColumn("x0", "x0", X0_UNIT),
    FitColumn("x1", "x1"),
    FitColumn("mb_err", "mBERR", "mag"),
    FitColumn("x0_err", "x0ERR", X0_UNIT),
    FitColumn("x1_err", "x1ERR"),
    FitColumn("c_err", "cERR", "mag"),
    FitColumn("cov_x1_c", "COV_x1_c", "mag", "covsc"),
    FitColumn("cov_x0_x1", "COV_x1_x0", X0_UNIT, "covx0x1"),
    FitColumn("cov_x0_c", "COV_c_x0", X0_UNIT, "covx0c"),
    FitColumn("cov_mb_x1", "COV_mB_x1", "mag", "covms"),
    FitColumn("cov_mb_c", "COV_mB_c", "mag²", "covmc"),
    FitColumn("cov_z_x0", "COV_z_x0", X0_UNIT),
    FitColumn("cov_z_x1", "COV_z_x1"),
    FitColumn("cov_z_c", "COV_z_c", "mag"),
    FitColumn("t0", "PKMJD", "MJD", "peakmjd"),
    FitColumn("snr_max", "SNRMAX1", aliases="snrmax"),
    FitColumn("type", "SIM_TEMPLATE_INDEX", aliases="simnoniaindex"),  # a name, for SNANA's code
    FitColumn("sim_x1", "SIM_x1", aliases="simsalt2x1"),
    FitColumn("sim_c", "SIM_c", "mag", "simsalt2c"),
    FitColumn("vpec", "VPEC", "km/s"),
    FitColumn("vpec_err", "VPECERR", "km/s"),
    FitColumn("ra", "RA", "deg"),
    FitColumn("host_logmass", "HOST_LOGMASS", "log10 M☉"),
    FitColumn("host_logmass_err", "HOST_LOGMASS_ERR", "dex"),
    FitColumn("idsurvey", "IDSURVEY"),
    FitColumn("t0_err", "PKMJDERR", "d"),
    FitColumn("fitprob", "FITPROB"),
    FitColumn("snr_second_band", "SNRMAX2"),
    FitColumn("first_phase", "TrestMIN", "rest-frame d"),
    FitColumn("last_phase", "TrestMAX", "rest-frame d"),
    FitColumn("sim_z", "SIM_ZCMB"),
    FitColumn("sim_mu", "SIM_DLMAG", "mag"),
    FitColumn("sim_x0", "SIM_x0", X0_UNIT),
    FitColumn("sim_mb", "SIM_mB", "mag"),
    FitColumn("sim_alpha", "SIM_alpha", "mag"),
    FitColumn("sim_beta", "SIM_beta"),
    FitColumn("sim_av", "SIM_AV", "mag"),
    FitColumn("sim_rv", "SIM_RV"),
    FitColumn("field", "FIELD"),
    FitColumn("zerr", "zHELERR", aliases=None),
    FitColumn("z_hd_err", "zHDERR", aliases=None),
    FitColumn("mwebv", "MWEBV", "mag", None),
    FitColumn("ndof", "NDOF", aliases=None),
    FitColumn("chi2", "FITCHI2", aliases=None),
    FitColumn("snana_type", "TYPE", aliases=None),
    FitColumn("sim_t0", "SIM_PKMJD", "MJD", None),
    FitColumn("sim_mass_step", "SIM_gammaDM", "mag", None),
    FitColumn("rate_threshold", "lottery", aliases=None),  # of a drawn sample; SNANA has none
)
_ERROR_OF = {f"{name}ERR": name for name in ["mB", "x0", "x1", "c"]}
_FLAG_NAMES = ("passes_cuts", "failed_cut", "spectroscopic")  # of snsieve's own tables


def _define_snana_column(name: str, aliases: str = "") -> Column:
    aliases, is_text = f"{normalise_name(name)} {aliases}", name in ("CID", "FIELD", *_FLAG_NAMES)
    return define_column(name, aliases, error_of=_ERROR_OF.get(name, ""), is_text=is_text)


_SNANA_COLUMNS = (
    *(_define_snana_column(name, text) for _, name, _, text in FIT_COLUMNS if text is not None),
    *map(_define_snana_column, _FLAG_NAMES),
)
_DISTANCE_COLUMNS = (
    _define_snana_column("MU", "mbcorr"),
    define_column("MUERR", "muerrrenorm muerrfinal muerr mudiferr mbcorrerrdiag"),
    *map(_define_snana_column, ["MUREF", "MUDIF", "PROBIA_BEAMS", "PROBCC_BEAMS", "NFIT"]),
)
# The columns of a file of fits, under SNANA's names.
FITS = Schema("a table of fits", _SNANA_COLUMNS, keeps_source_columns=True)
# Also finds the header of a table that may hold either fits or distances.
DISTANCES = Schema(
    "a table of fits or distances", _SNANA_COLUMNS + _DISTANCE_COLUMNS, keeps_source_columns=True
)
