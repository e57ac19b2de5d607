// A small project for each toolchain, and a script that publishes its two dependencies, `one` and `two`, in the current
// folder. `install` fetches `one`, `fetchSecond` leaves `two` in the cache only, and `add` then uses it with no network.

const NPM_PACKAGES = String.raw`for name in one two; do
  mkdir package; echo '{"name":"'$name'","version":"1.0.0"}' >package/package.json
  echo 'module.exports = 1' >package/index.js; tar czf $name.tgz package; rm -r package
  sum=$(node -p "crypto.createHash('sha512').update(fs.readFileSync('$name.tgz')).digest('base64')")
  echo '{"name":"'$name'","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":
    {"name":"'$name'","version":"1.0.0","dist":{"tarball":"'$URL/$name'.tgz","shasum":"'$(sha1sum $name.tgz | cut -c1-40)'",
    "integrity":"sha512-'$sum'"}}}}' >$name
done`;

const WHEELS = String.raw`for name in one two; do
  info=$name-1.0.dist-info; wheel=$name-1.0-py3-none-any.whl; mkdir $info $name; echo 'x = 1' >$name.py
  printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1.0\n' $name >$info/METADATA; touch $info/RECORD
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
  python3 -m zipfile -c $wheel $name.py $info; echo "<a href='../$wheel'>$wheel</a>" >$name/index.html
done`;

const JARS = String.raw`for name in one two; do
  folder=demo/$name/1; mkdir -p $folder; echo x >$name.txt; python3 -m zipfile -c $folder/$name-1.jar $name.txt
  echo "<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>$name</artifactId>
    <version>1</version></project>" >$folder/$name-1.pom
done`;

const node = (install, add, more = {}) => ({
  publish: NPM_PACKAGES,
  homeFiles: (url) => ({ ".npmrc": `registry=${url}/\n//elsewhere.example/:_authToken=Fk3made7Up9value2\n` }),
  files: () => ({
    "package.json": JSON.stringify({
      name: "demo",
      scripts: { test: "node check.js" },
      dependencies: { one: "1.0.0" },
    }),
    "check.js": 'require("one"); process.exit(fs().includes("42") ? 0 : 1);\n' +
      'function fs() { return require("fs").readFileSync("src/answer.txt", "utf8"); }\n',
    ".gitignore": "node_modules/\n",
  }),
  install,
  fetchSecond: `mkdir ../other; cd ../other; echo {} >package.json; ${add} two@1.0.0`,
  add: `${add} --offline two@1.0.0 && node -e 'require("two")'`,
  check: `${install.split(" ")[0]} test`,
  ...more,
});

const PYTHON_CHECK = "import one\nassert '42' in open('src/answer.txt').read()\n";

const pom = (name) =>
  `<dependency><groupId>demo</groupId><artifactId>${name}</artifactId><version>1</version></dependency>`;
/** Debian packages the plugins that a test may use without a network. */
const MAVEN = "mvn -B -q org.apache.maven.plugins:maven-compiler-plugin:3.10.1:compile";
const JAVA = `public class Check {
  public static void main(String[] args) throws Exception { java.io.File.createTempFile("check", null).delete(); }
}`;
const GRADLE = "gradle -q --no-daemon";

export const PROJECTS = {
  npm: { needs: "npm -v", ...node("npm install --no-audit", "npm install --no-audit") },
  pnpm: { needs: "pnpm -v", ...node("pnpm install", "pnpm add") },
  yarn: {
    needs: "yarn -v | grep ^1",
    ...node("yarn install", "yarn add"),
  },
  pip: {
    needs: "python3 -m pip -V",
    publish: WHEELS,
    homeFiles: (url) => ({
      ".config/pip/pip.conf": `[global]\nindex-url = ${url}\ntrusted-host = 127.0.0.1\nbreak-system-packages = true\n`,
    }),
    files: () => ({ "check.py": PYTHON_CHECK }),
    install: "python3 -m pip install one",
    installEarlier: "python3 -m pip install --user one",
    // pip asks the index every time, so only a wheel's own address is served from the cache.
    fetchSecond: "python3 -m pip download -d ../other $URL/two-1.0-py3-none-any.whl",
    add: "python3 -m pip install $URL/two-1.0-py3-none-any.whl && python3 -c 'import one, two'",
    check: "python3 check.py",
  },
  uv: {
    needs: "uv -V",
    publish: WHEELS,
    homeFiles: (url) => ({ ".config/uv/uv.toml": `index-url = "${url}"\npython-downloads = "never"\n` }),
    files: () => ({
      "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["one"]\n',
      "check.py": PYTHON_CHECK,
    }),
    install: "uv sync",
    fetchSecond: "uv pip install --target ../other two",
    add: "uv add --offline two && uv run --offline python -c 'import two'",
    check: "uv run --offline check.py",
  },
  Maven: {
    needs: "mvn -v && ls /usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin/3.10.1",
    publish: `cp -rs /usr/share/maven-repo/. .; ${JARS}`,
    homeFiles: (url) => ({
      ".m2/settings.xml":
        `<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors>
        <servers><server><id>other</id><username>me</username><password>Fk3made7Up9value2</password></server></servers></settings>`,
    }),
    files: () => ({
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>app</artifactId>
        <version>1</version><dependencies>\n${pom("one")}\n</dependencies></project>\n`,
      "src/main/java/Check.java": JAVA,
      ".gitignore": "target/\n",
    }),
    install: MAVEN,
    fetchSecond: `cp -r . ../other; cd ../other; sed -i s/one/two/ pom.xml; ${MAVEN}`,
    add: `sed -i 's#^</dependencies>#${pom("two")}\\n&#' pom.xml && ${MAVEN}`,
    check: `${MAVEN} && java -cp target/classes Check && grep 42 src/answer.txt`,
  },
  Gradle: {
    needs: "gradle -v",
    publish: JARS,
    files: (url) => ({
      "settings.gradle": "",
      "build.gradle":
        `plugins { id "java" }\nrepositories { maven { url = "${url}"; allowInsecureProtocol = true } }\n` +
        'dependencies { implementation "demo:one:1" }\n',
      "src/main/java/Check.java": JAVA,
      ".gitignore": "build/\n.gradle/\n",
    }),
    install: `${GRADLE} classes`,
    fetchSecond: `cp -r . ../other; cd ../other; sed -i s/:one/:two/ build.gradle; ${GRADLE} classes`,
    add: `echo 'dependencies { implementation "demo:two:1" }' >>build.gradle && ${GRADLE} classes`,
    check: `${GRADLE} classes && grep 42 src/answer.txt`,
  },
  Go: {
    needs: "go version",
    publish: String.raw`for name in one two; do
      module=demo.example/$name; mkdir -p $module/@v source/$module@v1.0.0; at=$PWD/$module/@v
      echo "module $module" | tee $at/v1.0.0.mod >source/$module@v1.0.0/go.mod; echo v1.0.0 >$at/list
      echo "package $name" >source/$module@v1.0.0/a.go; echo '{"Version":"v1.0.0"}' >$at/v1.0.0.info
      (cd source; python3 -c "import sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') as out: [out.write(path) for path in sys.argv[2:]]" $at/v1.0.0.zip $module@v1.0.0/*)
    done`,
    homeFiles: (url) => ({ ".config/go/env": `GOPROXY=${url}\nGOSUMDB=off\n`, ".config/go/telemetry/mode": "off" }),
    files: () => ({
      "go.mod": "module demo\n\ngo 1.19\n\nrequire demo.example/one v1.0.0\n",
      "a.go": 'package demo\n\nimport _ "demo.example/one"\n',
    }),
    install: "go mod tidy",
    fetchSecond: "go mod download demo.example/two@v1.0.0",
    add:
      `echo 'import _ "demo.example/two"' >>a.go && go mod edit -require demo.example/two@v1.0.0 && go mod tidy && go build`,
    check: "go build && grep 42 src/answer.txt",
  },
  Cargo: {
    needs: "cargo -V",
    publish: String.raw`echo '{"dl":"'$URL'/{crate}.crate"}' >config.json; for name in one two; do
      mkdir -p $name-1.0.0/src 3/$(echo $name | cut -c1); touch $name-1.0.0/src/lib.rs
      printf '[package]\nname = "%s"\nversion = "1.0.0"\n' $name >$name-1.0.0/Cargo.toml; tar czf $name.crate $name-1.0.0
      sum=$(sha256sum $name.crate | cut -c1-64)
      echo '{"name":"'$name'","vers":"1.0.0","deps":[],"features":{},"cksum":"'$sum'"}' >3/$(echo $name | cut -c1)/$name
    done`,
    homeFiles: (url) => ({
      ".cargo/config.toml": `[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+${url}/"\n`,
      ".cargo/credentials.toml": '[registry]\ntoken = "Fk3made7Up9value2"\n',
    }),
    files: () => ({
      "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\none = "1"\n',
      "src/lib.rs": "use one as _;\n",
      ".gitignore": "target/\n",
    }),
    install: "cargo fetch",
    fetchSecond: `cp -r . ../other; cd ../other; echo 'two = "1"' >>Cargo.toml; cargo fetch`,
    add: `echo 'two = "1"' >>Cargo.toml && cargo check --offline`,
    check: "cargo check --offline && grep 42 src/answer.txt",
  },
};
