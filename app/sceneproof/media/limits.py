"""Upper bounds on the size of input files. Each is well above real use."""

MAX_SUBTITLE_BYTES = 32 * 2**20  # ASS files embed their fonts.
MAX_UNPACKED_BYTES = 64 * 2**20  # The decompressed size of a .docx, .odt or PDF document.
MAX_DOCUMENT_PARTS = 10_000  # Archive members of a .docx or .odt, or pages of a PDF.
MAX_MARKUP_NODES = 2_000_000  # XML tags, or JSON objects and arrays.
MAX_LINES = 100_000  # A two-hour film has about 2,000.
MAX_DIALOGUE_CHARACTERS = 4_000_000  # A two-hour film has about 80,000.
MAX_LINE_CHARACTERS = 20_000  # A transcript may give a whole speech as one line.
MAX_FRAME_PIXELS = 8192 * 8192
MAX_XML_DEPTH = 64
MAX_TIERS = 1000  # In a TextGrid or a table exported by ELAN.
MAX_HOURS = 100  # The latest time that a subtitle may have.
