//! From a product's name to its compute capability.
//! Sources: the list in the README of NVIDIA's open kernel modules (595.45), and `pci.ids`, which gives each name's chip.

use crate::version::Capability;

/// Products by capability. A `*` stands for one digit. A name that was sold with chips of two generations, such as
/// GT 730 or GTX 860M, is left out.
const PRODUCTS: &[(u32, &str)] = &[
    (30, "GT 640M,GT 645M,GT 650M,GT 740,GT 745M,GT 750M,GT 755M,GTX 645,GTX 650,GTX 660,GTX 670,GTX 680,GTX 690"),
    (30, "GTX 760,GTX 770,GTX 660M,GTX 670MX,GTX 675MX,GTX 680M,GTX 680MX,GTX 760M,GTX 765M,GTX 770M,GTX 775M"),
    (30, "GTX 780M,GTX 870M,GTX 880M,GRID K1,GRID K2,TESLA K8,K10,K340,K520,K420,K600,K2000,K2000D,K4000,K4200,K5000"),
    (30, "K500M,K*000M,K*100M,QUADRO 410,NVS 510"),
    (35, "GT 635,GT 710,GT 720,GT 735M,910M,920M,GTX 780,GTX TITAN,TITAN BLACK,TITAN Z,K510M,K610M,K5200,K6000"),
    (35, "K20,K20C,K20M,K20S,K20X,K20XM,K40,K40C,K40D,K40M,K40S,K40ST,K40T"),
    (37, "K80"),
    (50, "GTX 745,GTX 750,GTX 850M,GTX 950M,GTX 960M,830M,840M,845M,920MX,930M,930MX,940A,940M,940MX,945A,945M"),
    (50, "MX110,MX130,NVS 810,K620,K620M,K1200,K2200,K2200M,M10,M500M,M520,M600M,M620,M1000M,M1200,M2000M"),
    (52, "GTX 750 V2,GTX 950,GTX 960,GTX 970,GTX 980,GTX 965M,GTX 970M,GTX 980M,GTX TITAN X,TITAN X MAXWELL"),
    (52, "TESLA M4,NVIDIA M4,TESLA M6,NVIDIA M6,M40,M60,M2000,M2200,M3000M,M4000,M4000M,M5000,M5000M,M5500,M6000"),
    (53, "JETSON NANO,TX1"),
    (60, "P100,GP100"),
    (61, "GTX 10**,GT 1010,GT 1030,TITAN XP,TITAN X PASCAL,MX150,MX230,MX250,MX330,MX350,P4,P6,P10,P40"),
    (61, "P400,P500,P520,P600,P620,P*000,P*200,P102,P104,P106,P106M"),
    (62, "TX2,TX2I"),
    (70, "V100,V100D,V100DX,V100L,V100S,V100X,GV100,TITAN V,PG500,PG503"),
    (72, "XAVIER"),
    (75, "GTX 16**,RTX 20*0,TITAN RTX,QUADRO RTX *000,MX450,MX550,CMP 30HX,CMP 40HX,CMP 50HX"),
    (75, "T4,T4G,TESLA T10,TESLA T40,T400,T400E,T500,T550,T600,T1000,T1200,T2000"),
    (80, "A100,A100A,A100B,A100D,A100X,A800,AX800,A30,A30X,PG506,PG509,CMP 170HX"),
    (86, "RTX 30*0,RTX 2050,MX570,CMP 70HX,CMP 90HX,A2,A10,A10G,A10M,A16,A40,A400,A500,A*000,A4000H,A4500,A5500"),
    (87, "ORIN"),
    (89, "RTX 40*0,RTX 3050 A,L2,L4,L20,L40,L40G,L40S"),
    (89, "RTX 500 ADA,RTX **00 ADA,RTX ADA **00,RTX 2000 E ADA,RTX 4000 SFF,RTX 5880"),
    (90, "H100,H100L,H200,H800,H800L,H20,GH200"),
    (100, "B100,B200,GB200"),
    (103, "B300,GB300"),
    (110, "THOR"),
    (120, "RTX 5050,RTX 5060,RTX 5070,RTX 5080,RTX 5090,RTX 6000 D,RTX PRO 500,RTX PRO **00,RTX **00 PRO"),
    (120, "RTX **00 BLACKWELL"),
    (121, "GB10,DGX SPARK"),
];

/// Other vendors, and the words that mark their products. Their model numbers overlap with NVIDIA's: A40, M4, V100.
const OTHER_VENDORS: &[(&str, &str)] = &[
    ("AMD", "AMD,ATI,RADEON,RX,INSTINCT,FIREPRO,RYZEN,VEGA,MI**,MI***,MI***A,MI***X,GFX***,GFX****,GFX90A"),
    ("Intel", "INTEL,ARC,IRIS,UHD,XE,XPU,GAUDI,GAUDI*"),
    ("Apple", "APPLE,MACBOOK,IMAC,IPAD,IPHONE,BIONIC"),
    ("Google", "TPU"),
    ("Huawei", "HUAWEI,ASCEND"),
    ("Qualcomm", "QUALCOMM,ADRENO,SNAPDRAGON"),
    ("Arm", "MALI"),
    ("Moore Threads", "MTT"),
];

/// Words that show a name to be NVIDIA's, whatever else it holds.
const BRANDS: &str = "NVIDIA,GEFORCE,QUADRO,TESLA,GRID,RTX,GTX,TITAN,JETSON,TEGRA,AGX,DGX,HGX";
/// What else stands before a model, in a cloud's or a cluster's name for it.
const QUALIFIERS: &str = "GPU,GPUS,X,NV,SXM,PCIE,KEPLER,MAXWELL,PASCAL,VOLTA,TURING,AMPERE,ADA,HOPPER,GRACE,BLACKWELL,\
    AWS,AZURE,GCP,COLAB,KAGGLE";

/// Splits at punctuation, and wherever people may or may not put a space: "rtx4090ti", "RTX 4090D", "MX 330".
fn words(name: &str) -> Vec<String> {
    let mut spaced = name.to_ascii_uppercase();
    for word in ["RTX", "GTX", "ADA", "SUPER"] {
        spaced = spaced.replace(word, &format!(" {word} "));
    }
    spaced = spaced.replace("0TI", "0 TI").replace("GT10", "GT 10").replace("GT7", "GT 7");
    spaced = format!(" {spaced}").replace(" MX ", " MX");
    let parts = spaced.split(|c: char| !c.is_ascii_alphanumeric() && c != '*');
    let mut words = Vec::new();
    for part in parts {
        let digits = part.bytes().take_while(u8::is_ascii_digit).count();
        let (number, suffix) = part.split_at(if digits == 4 { digits } else { 0 });
        words.extend([number, suffix].into_iter().filter(|word| !word.is_empty()).map(str::to_owned));
    }
    words
}

fn fits(pattern: &str, word: &str) -> bool {
    pattern.len() == word.len()
        && pattern.bytes().zip(word.bytes()).all(|(p, w)| p == w || (p == b'*' && w.is_ascii_digit()))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(',').any(|pattern| fits(pattern, word))
}

/// The vendor of a product that is plainly not NVIDIA's.
pub fn other_vendor(product: &str) -> Option<&'static str> {
    let given = words(product);
    let has = |list: &str| given.iter().any(|word| is_among(list, word));
    if let Some((vendor, _)) = OTHER_VENDORS.iter().find(|(_, marks)| has(marks)) {
        return Some(vendor);
    }
    // "M4" and "M2 Max" are Apple's chips, and "Tesla M4" is not.
    (has("M*") && !has(BRANDS)).then_some("Apple")
}

/// The capability of an NVIDIA product. The longest match wins, so that "GTX TITAN X" is not a "GTX TITAN".
pub fn capability_of(product: &str) -> Option<Capability> {
    if other_vendor(product).is_some() {
        return None;
    }
    let mut given = words(product);
    // "4090" and "GeForce 1080 Ti" leave RTX or GTX out.
    let model = given.iter().position(|word| !is_among("NVIDIA,GEFORCE", word))?;
    if fits("****", &given[model]) {
        given.insert(model, if given[model].starts_with('1') { "GTX" } else { "RTX" }.into());
    }
    let branded = given.iter().any(|word| is_among(BRANDS, word));
    // "RTX 4000" alone is a Quadro of 2018 or a card of 2023, and no GeForce.
    let workstation = given.windows(2).any(|pair| pair[0] == "RTX" && fits("*000", &pair[1]));
    let matches = |name: &[&str]| {
        let same = |part: &[String]| name.iter().zip(part).all(|(pattern, word)| fits(pattern, word));
        let Some(at) = given.windows(name.len()).position(same) else { return false };
        // An unknown word before a bare model may be a vendor that is not listed, as in "Iluvatar BI-V100".
        let qualifies = |word: &String| is_among(QUALIFIERS, word) || word.contains(|c: char| c.is_ascii_digit());
        (branded || given[..at].iter().all(qualifies)) && (name.len() > 2 || !workstation)
    };
    let all = PRODUCTS.iter().flat_map(|(sm, names)| names.split(',').map(move |name| (*sm, name)));
    let matching = all.map(|(sm, name)| (sm, Vec::from_iter(name.split(' ')))).filter(|(_, name)| matches(name));
    matching.max_by_key(|(_, name)| (name.len(), !name.concat().contains('*'))).map(|(sm, _)| Capability::sm(sm))
}

/// Whether a product is one of those for gaming, none of which takes NVIDIA's `cuda-compat`.
pub fn is_geforce(product: &str) -> bool {
    let name = product.to_uppercase().replace([' ', '-', '_'], "");
    let number = name.split_once("RTX").and_then(|(_, rest)| rest.get(..4)?.parse::<u32>().ok());
    ["GEFORCE", "GTX"].iter().any(|word| name.contains(word))
        || number.is_some_and(|number| number % 100 >= 50 && number != 5880)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_as_people_and_drivers_write_them() {
        for (sm, names) in [
            (30, "Quadro K2100M,GRID K520,GeForce GT 750M,GTX 780M"),
            (35, "Tesla K20Xm,GTX 780 Ti,gt710"),
            (37, "Tesla K80"),
            (50, "K620M,Quadro M2000M,GeForce 930MX,GeForce 940MX 2GB,GTX 960M"),
            (52, "GTX TITAN X,Tesla M4,Quadro M2000,GTX 960"),
            (61, "1080 Ti,MX330,GeForce MX 330,Quadro P3200,P106-100,gt1030,TITAN X (Pascal)"),
            (70, "Tesla V100-SXM2-16GB,GRID V100D-32Q,volta_v100"),
            (75, "Quadro RTX 4000,T4G,NVIDIA T550 Laptop GPU,GTX 1660S,rtx2070super,Colab T4"),
            (80, "A100-SXM4-80GB,8x A100,gpu:a100:1,NVIDIA PG509-210"),
            (86, "rtx3080ti,a10g,RTX A6000,RTX 2050,A40,MX570 A,GA102GL [A10],NVIDIA GeForce 3060,RTX 3050 6GB"),
            (87, "Jetson Orin Nano,AGX Orin"),
            (89, "NVIDIA GeForce RTX 4090,RTX 4090D,RTX 4090 D,4090d,RTX 3050 A Laptop GPU,L2,ASUS TUF RTX 4070S"),
            (89, "RTX 4000 Ada Generation,RTX 4000 SFF Ada,RTX 2000E Ada,RTX 500 Ada Generation Laptop GPU,rtx6000ada"),
            (90, "NVIDIA H20-3e,GH200 480GB"),
            (120, "5090,RTX 5090D V2,RTX 6000D,RTX PRO 6000 Blackwell Max-Q,RTX PRO 4000 Blackwell SFF Edition"),
        ] {
            for name in names.split(',') {
                assert_eq!(capability_of(name), Some(Capability::sm(sm)), "{name}");
            }
        }
    }

    #[test]
    fn a_name_that_fits_no_generation_or_several_has_no_capability() {
        for name in ["RTX 4000", "GT 730", "GTX 860M", "A1000000", "Iluvatar BI-V100", "Tenstorrent p100", "NVIDIA", ""]
        {
            assert_eq!((capability_of(name), other_vendor(name)), (None, None), "{name}");
        }
    }

    #[test]
    fn other_vendors_model_numbers_are_not_nvidias() {
        for (vendor, names) in [
            ("Intel", "Intel Arc Pro A40,Arc A30M,Intel(R) Arc(TM) A770,Gaudi2"),
            ("Apple", "Apple M4,M4,m4 max,MacBook Air M2,Apple A16"),
            ("AMD", "Radeon RX 7900,AMD A10-7850K,MI300X,gfx1100,RX 5700 XT"),
            ("Arm", "Mali-T600"),
        ] {
            for name in names.split(',') {
                assert_eq!((capability_of(name), other_vendor(name)), (None, Some(vendor)), "{name}");
            }
        }
    }
}
